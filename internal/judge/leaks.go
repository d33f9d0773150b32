package judge

import "fmt"

// Descriptors checks the file descriptors that a rank has gained in so many rounds of init and destroy.
// It cannot catch a leak in fewer than every other round.
func Descriptors(gained, rounds int) error {
	limit := rounds / 2
	if gained >= limit {
		return fmt.Errorf("%d descriptors gained in %d rounds of init and destroy; want fewer than %d", gained, rounds, limit)
	}
	return nil
}

const (
	// MemoryHeld is how many bytes a round of [FreeMemory] allocates.
	MemoryHeld = 128 * mebibyte
	// MemoryRounds is how many rounds it takes to find a leak.
	MemoryRounds = 4

	// memorySlack is for what the driver keeps for itself. A leaked communicator is many times that in each round.
	memorySlack = 64 * mebibyte
	mebibyte    = 1 << 20
)

// FreeMemory is a GPU's free bytes around some rounds. Each forms a communicator, allocates [MemoryHeld], and releases both.
type FreeMemory struct {
	Rounds int
	// During was read in the last round, with everything held.
	Before, During, After int
}

func (m FreeMemory) followsAllocations() bool { return m.Before-m.During >= MemoryHeld-memorySlack }

// IsInDoubt reports, of one round, whether [MemoryRounds] more could fail [FreeMemory.Check].
func (m FreeMemory) IsInDoubt() bool {
	return m.Before-m.After > memorySlack/MemoryRounds/2 || !m.followsAllocations()
}

// Check checks that the memory came back, and that the reading would have shown it if it had not.
func (m FreeMemory) Check() error {
	if !m.followsAllocations() {
		return fmt.Errorf("the GPU's free memory fell by %d MiB while %d MiB were allocated, want at least %d MiB: the reading cannot show a leak",
			(m.Before-m.During)/mebibyte, MemoryHeld/mebibyte, (MemoryHeld-memorySlack)/mebibyte)
	}
	lostMiB := (m.Before - m.After) / mebibyte
	if lostMiB > memorySlack/mebibyte {
		return fmt.Errorf("%d MiB of the GPU's memory lost in %d rounds of init and destroy; want at most %d MiB", lostMiB, m.Rounds, memorySlack/mebibyte)
	}
	return nil
}
