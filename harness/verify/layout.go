package verify

// Layout is a communicator, by how the world's ranks are placed in it.
type Layout uint8

// The layouts.
const (
	// World is the rank's own communicator.
	World Layout = iota
	// Twin is another communicator of all ranks, in the same order.
	Twin
	// Rotated starts at the world's rank 1, so that ranks and devices are in different orders.
	Rotated
	// Reversed starts at the world's last rank, and goes down.
	Reversed
	// Halves is two communicators side by side, of the even and the odd ranks.
	Halves
	// shrunk is the world without [absentRank]. A step asks for it by its mode.
	shrunk
)

var layoutNames = []string{World: "world", Twin: "twin", Rotated: "rotated", Reversed: "reversed", Halves: "halves"}

// String returns the word by which [ParseProgram] knows the layout.
func (l Layout) String() string { return layoutNames[l] }

// simplestOn returns the first layout, other than the world itself, that places so many ranks as this one does.
// The two can then share a communicator. For the world, it returns the world.
func (l Layout) simplestOn(ranks int) Layout {
	switch {
	case l != World && ranks == 1:
		return Twin
	case l == Reversed && ranks == 2:
		return Rotated
	default:
		return l
	}
}

// membership is one rank's place in a communicator of some layout.
type membership struct {
	layout Layout
	// color tells the two halves apart. It is 0 in any other layout.
	color      int
	rank, size int
}

func (l Layout) membershipOf(worldRank, worldSize int) membership {
	m := membership{layout: l, rank: worldRank, size: worldSize}
	switch l {
	case Rotated:
		m.rank = (worldRank + worldSize - 1) % worldSize
	case Reversed:
		m.rank = worldSize - 1 - worldRank
	case Halves:
		m.color = worldRank % 2
		m.rank = worldRank / 2
		m.size = (worldSize + 1 - m.color) / 2
	case shrunk:
		m.size = worldSize - 1
		if worldRank >= absentRank {
			m.rank = worldRank - 1
		}
	}
	return m
}

// worldRank returns the world's number for any rank of the member's communicator.
func (m membership) worldRank(rank int) int {
	switch m.layout {
	case Rotated:
		return (rank + 1) % m.size
	case Reversed:
		return m.size - 1 - rank
	case Halves:
		return 2*rank + m.color
	case shrunk:
		if rank < absentRank {
			return rank
		}
		return rank + 1
	default:
		return rank
	}
}
