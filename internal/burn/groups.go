package burn

import "slices"

// MostInExchange is the size of the largest group in which every rank sends to every other. Nothing else grows with the square of a group.
const MostInExchange = 16

// usualGroup is the most blocks that a rail's group spans, and the size of a block where the hosts give none.
const usualGroup = 8

// Group is evenly spaced ranks of the world, in rising order. Equal sets of ranks are equal groups.
type Group struct{ First, Stride, Size int }

func spaced(first, stride, size int) Group {
	if size == 1 {
		stride = 1
	}
	return Group{First: first, Stride: stride, Size: size}
}

func only(rank int) Group { return spaced(rank, 1, 1) }

func pairOf(a, b int) Group { return spaced(min(a, b), max(a, b)-min(a, b), 2) }

// Rank returns the world's number for the member with that number in the group.
func (g Group) Rank(member int) int { return g.First + member*g.Stride }

// Member is the reverse of [Group.Rank].
func (g Group) Member(rank int) int { return (rank - g.First) / g.Stride }

func (g Group) has(rank int) bool {
	member := g.Member(rank)
	return member >= 0 && member < g.Size && g.Rank(member) == rank
}

func (g Group) ranks() []int {
	ranks := make([]int, g.Size)
	for member := range ranks {
		ranks[member] = g.Rank(member)
	}
	return ranks
}

// Layout is a way of dividing the world into groups that work side by side. Every rank is in one, if only by itself.
type Layout uint8

// The layouts. Those of many ranks load the links. Where a fault shows in groups of several layouts, they meet in its rank.
const (
	// All is the whole world.
	All Layout = iota
	// Blocks are the hosts.
	Blocks
	// NearRails take the ranks at one place in a few neighbouring blocks, and FarRails in blocks from all over the job.
	NearRails
	FarRails
	// The pairs go round each block, so that every rank has two partners. Only a block of odd size needs ClosingPairs.
	EvenPairs
	OddPairs
	ClosingPairs
	// Alone is each rank by itself.
	Alone
)

// Shape is all that a rank must know of the world to find its groups. It does not grow with the world.
type Shape struct {
	Ranks int
	// Block is how many consecutive ranks make a block. The last block may have fewer.
	Block int
	// ByHost means that each block is one host.
	ByHost bool
}

// shapeOf takes the host of each rank. The blocks are the hosts, if each has as many consecutive ranks, and a number that suits an exchange.
func shapeOf(hosts []string) Shape {
	ranks := len(hosts)
	runs := slices.Compact(slices.Clone(hosts))
	perHost := ranks / len(runs)
	isRegular := perHost*len(runs) == ranks
	for rank := 0; rank < ranks && isRegular; rank++ {
		isRegular = hosts[rank] == runs[rank/perHost]
	}
	switch {
	case isRegular && perHost > 1 && perHost <= MostInExchange:
		return Shape{Ranks: ranks, Block: perHost, ByHost: true}
	case ranks <= MostInExchange:
		return Shape{Ranks: ranks, Block: ranks}
	default:
		return Shape{Ranks: ranks, Block: usualGroup}
	}
}

// layouts returns those that are worth a communicator.
func (s Shape) layouts() []Layout {
	layouts := []Layout{All}
	if s.blocks() > 1 {
		layouts = append(layouts, Blocks, NearRails)
	}
	if s.blocks() > usualGroup {
		layouts = append(layouts, FarRails)
	}
	if s.Block > 2 {
		layouts = append(layouts, EvenPairs, OddPairs)
	}
	isOpen := func(block Group) bool { return block.Size > 2 && block.Size%2 == 1 }
	if isOpen(s.blockOf(0)) || isOpen(s.blockOf(s.Ranks-1)) {
		layouts = append(layouts, ClosingPairs)
	}
	if s.Ranks > 1 {
		layouts = append(layouts, Alone)
	}
	return layouts
}

func (s Shape) blocks() int { return divideUp(s.Ranks, s.Block) }

// GroupOf returns the rank's group in the layout.
func (s Shape) GroupOf(layout Layout, rank int) Group {
	switch layout {
	case All:
		return spaced(0, 1, s.Ranks)
	case Blocks:
		return s.blockOf(rank)
	case NearRails, FarRails:
		return s.railOf(layout, rank)
	case EvenPairs, OddPairs, ClosingPairs:
		return pairIn(s.blockOf(rank), layout, rank)
	default:
		return only(rank)
	}
}

// groups returns all of the layout's, in the order of their first ranks.
func (s Shape) groups(layout Layout) []Group {
	var groups []Group
	for rank := range s.Ranks {
		if group := s.GroupOf(layout, rank); group.First == rank {
			groups = append(groups, group)
		}
	}
	return groups
}

func (s Shape) blockOf(rank int) Group {
	first := rank - rank%s.Block
	return spaced(first, 1, min(s.Block, s.Ranks-first))
}

// railOf cuts the rank's rail into parts of about equal size: into runs for near rails, and by dealing it out for far ones.
func (s Shape) railOf(layout Layout, rank int) Group {
	block, place := rank/s.Block, rank%s.Block
	length := divideUp(s.Ranks-place, s.Block)
	parts := divideUp(length, usualGroup)
	if layout == FarRails {
		first := block % parts
		return spaced(first*s.Block+place, parts*s.Block, divideUp(length-first, parts))
	}
	part := block * parts / length
	first, end := divideUp(part*length, parts), divideUp((part+1)*length, parts)
	return spaced(first*s.Block+place, s.Block, end-first)
}

// pairIn returns the rank and its neighbour on the ring of its block, or the rank alone if the layout gives it none.
func pairIn(block Group, layout Layout, rank int) Group {
	member, last := block.Member(rank), block.Size-1
	closesRing := layout == OddPairs && block.Size%2 == 0 || layout == ClosingPairs && block.Size%2 == 1
	partner := member
	switch {
	case closesRing && (member == 0 || member == last):
		partner = last - member
	case layout == EvenPairs:
		partner = member ^ 1
	case layout == OddPairs && member > 0:
		partner = (member - 1) ^ 1 + 1
	}
	if partner == member || partner > last {
		return only(rank)
	}
	return pairOf(rank, block.Rank(partner))
}

func divideUp(n, divisor int) int { return (n + divisor - 1) / divisor }
