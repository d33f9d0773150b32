package partition

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
)

func TestGroupsHoldEveryMemberOnce(t *testing.T) {
	for _, most := range []int{4, 5, 32, 256} {
		for _, members := range []int{1, 2, most, most + 1, 2*most - 1, 3*most + most/2, 2056, 1 << 14} {
			for first := 0; first < members; {
				group := GroupOf(first, members, most)
				if group.First != first || group.Size > most || group.Size < min(members, most/2) || first+group.Size > members {
					t.Fatalf("member %d of %d is in %+v, with groups of %d", first, members, group, most)
				}
				for ; first < group.First+group.Size; first++ {
					if other := GroupOf(first, members, most); other != group {
						t.Fatalf("member %d of %d is in both %+v and %+v", first, members, group, other)
					}
				}
			}
		}
	}
	NewWithT(t).Expect(GroupOf(2055, 2056, 256)).To(Equal(Group{First: 1920, Size: 136}))
}

func TestNeighboursAreMutualAndFew(t *testing.T) {
	for members, want := range map[int]int{1: 0, 3: 2, 65: 64, 100: 66, 2048: 73} {
		for member := 0; member < members; member += 1 + members/50 {
			neighbours := Neighbours(member, members)
			NewWithT(t).Expect(neighbours).To(And(HaveLen(want), Not(ContainElement(member))))
			for _, other := range neighbours {
				if !slices.Contains(Neighbours(other, members), member) {
					t.Fatalf("of %d members, %d has the neighbour %d, which lacks it", members, member, other)
				}
			}
		}
	}
}
