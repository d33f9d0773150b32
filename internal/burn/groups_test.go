package burn

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func shapesToTry() []Shape {
	shapes := []Shape{{Ranks: 16384, Block: 8}}
	for ranks := 1; ranks <= 150; ranks++ {
		for _, block := range []int{2, 3, 8, 16} {
			shapes = append(shapes, Shape{Ranks: ranks, Block: min(block, ranks)})
		}
	}
	return shapes
}

func TestAllMembersOfAGroupFindTheSameOne(t *testing.T) {
	for _, shape := range shapesToTry() {
		for layout := Blocks; layout <= Alone; layout++ { // also those that the shape has no use for, as in a rerun
			for rank := range shape.Ranks {
				group := shape.GroupOf(layout, rank)
				if !group.has(rank) || group.Size > MostInExchange {
					t.Fatalf("%+v, layout %d: rank %d has %+v", shape, layout, rank, group)
				}
				for _, member := range group.ranks() {
					if member >= shape.Ranks || shape.GroupOf(layout, member) != group {
						t.Fatalf("%+v, layout %d: rank %d has %+v, and rank %d has not", shape, layout, rank, group, member)
					}
				}
			}
		}
	}
}

func TestEachRankHasTwoPartnersInItsBlock(t *testing.T) {
	for _, shape := range shapesToTry() {
		for rank := range shape.Ranks {
			pairs := map[Group]bool{}
			for _, layout := range shape.layouts() {
				if group := shape.GroupOf(layout, rank); layout >= EvenPairs && group.Size == 2 {
					pairs[group] = true
				}
			}
			if shape.blockOf(rank).Size > 2 && len(pairs) != 2 {
				t.Fatalf("%+v: rank %d is in the pairs %v", shape, rank, pairs)
			}
		}
	}
}

func TestRailsCrossHostsNearAndFar(t *testing.T) {
	g := NewWithT(t)
	shape := Shape{Ranks: 16384, Block: 8}
	g.Expect(shape.GroupOf(NearRails, 83).ranks()).To(Equal([]int{67, 75, 83, 91, 99, 107, 115, 123}))
	g.Expect(shape.GroupOf(FarRails, 83).ranks()).To(Equal([]int{83, 2131, 4179, 6227, 8275, 10323, 12371, 14419}))
}

func TestTheBlocksAreTheHostsWhereThoseSuit(t *testing.T) {
	for hosts, want := range map[string]Shape{
		"a":                     {Ranks: 1, Block: 1},
		"aaaa":                  {Ranks: 4, Block: 4, ByHost: true},
		"aaabbb":                {Ranks: 6, Block: 3, ByHost: true},
		"aaaabb":                {Ranks: 6, Block: 6},
		"abab":                  {Ranks: 4, Block: 4},
		"abcdefghijklmnopqrst":  {Ranks: 20, Block: 8},
		strings.Repeat("a", 72): {Ranks: 72, Block: 8},
	} {
		NewWithT(t).Expect(shapeOf(strings.Split(hosts, ""))).To(Equal(want), hosts)
	}
}
