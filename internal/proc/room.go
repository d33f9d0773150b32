package proc

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// threadsPerCopy is about what a supervised copy of this executable comes to take, with the one here that waits for it.
const threadsPerCopy = 12

// CheckRoomFor fails, with a [syscall.EAGAIN], if the user's limit on processes cannot hold so many more copies of this executable.
// Trying would not do: Go's runtime crashes when it cannot have a thread, and this process's may be the one to ask last.
// Copies that pass may still reach the limit, if their libraries start threads too.
func CheckRoomFor(copies int) error {
	// Counting reads all of /proc, which is not worth it under a limit that one user's threads hardly reach.
	const ample = 4096
	limit := limitOf(unix.RLIMIT_NPROC)
	needed := uint64(copies) * threadsPerCopy
	if os.Getuid() == 0 || limit > needed+ample {
		return nil
	}
	return checkRoom(needed, threadsOfUser(), limit)
}

// CheckMemoryLimit fails if the limit on this process's data is too low to run any check. Go's runtime would crash on reaching it.
func CheckMemoryLimit() error {
	const least = 192 << 20 // most of it the stacks of threads
	if limitOf(unix.RLIMIT_DATA) >= least {
		return nil
	}
	return ExplainShortage(fmt.Errorf("this process needs at least %d MiB: %w", least>>20, syscall.ENOMEM))
}

func checkRoom(needed, used, limit uint64) error {
	if used+needed <= limit {
		return nil
	}
	return fmt.Errorf("they need about %d threads, and the user has %d already: %w", needed, used, syscall.EAGAIN)
}

// threadsOfUser counts the threads that /proc shows with this process's real user.
func threadsOfUser() (count uint64) {
	for _, process := range allProcesses() {
		status, err := process.NewStatus()
		if err == nil && status.UIDs[0] == uint64(os.Getuid()) {
			count += uint64(len(Threads(process.PID)))
		}
	}
	return count
}
