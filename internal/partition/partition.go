// Package partition divides things into groups: by a key, or to choose whom each member of a large job meets, where all meeting all would cost too much.
package partition

import "slices"

// Group is some neighbours among the members of a job.
type Group struct{ First, Size int }

// GroupOf returns the group of one among so many members. They are cut, in order, into groups of the most, which must be 2 or more.
// Where the last would have fewer than half of that, the one before gives it half. So groups end where hosts do, if those have a power of two each.
func GroupOf(member, members, most int) Group {
	if members <= most {
		return Group{Size: members}
	}
	half := most / 2
	lastFirst := (members - 1) / most * most
	if members-lastFirst < half {
		lastFirst -= half
	}
	if member >= lastFirst {
		return Group{First: lastFirst, Size: members - lastFirst}
	}
	first := member / most * most
	return Group{First: first, Size: min(most, lastFirst-first)}
}

// nearest is how many members on either side of one are all its neighbours.
const nearest = 32

// Neighbours lists, in order, the others that lie near a member round a ring of all, or a power of two away from it.
// A library's rings and trees join mostly those. Each is a neighbour of its own neighbours, and of up to 65 members all are.
func Neighbours(member, members int) []int {
	var neighbours []int
	for distance := 1; distance < members; {
		neighbours = append(neighbours, (member+distance)%members, (member+members-distance)%members)
		if distance < nearest {
			distance++
		} else {
			distance *= 2
		}
	}
	slices.Sort(neighbours)
	return slices.Compact(neighbours)
}
