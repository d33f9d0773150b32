package mock

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/group"
)

// Creation is what a group was made from.
type Creation struct {
	Members []group.Member
	// Communicator is the caller's own, or nil.
	Communicator group.Communicator
}

// String lists the members by name, and any communicator by its own String or else by its type.
func (c Creation) String() string {
	members := "[" + names(c.Members...) + "]"
	switch own := c.Communicator.(type) {
	case nil:
		return members
	case fmt.Stringer:
		return fmt.Sprintf("%s with communicator %s", members, own)
	default:
		return fmt.Sprintf("%s with its own %T", members, own)
	}
}

// assignRanks returns each member's rank: its position, unless the communicator says otherwise.
func (c Creation) assignRanks() ([]int, error) {
	if len(c.Members) == 0 {
		return nil, errors.New("it has no members")
	}
	var ranks []int
	for position, member := range c.Members {
		if member == nil {
			return nil, fmt.Errorf("member %d is nil", position)
		}
		if !isComparable(member) {
			return nil, fmt.Errorf("member %d is a %T, which cannot be told from others: use a pointer", position, member)
		}
		if slices.Contains(c.Members[:position], member) {
			return nil, fmt.Errorf("%s is listed twice", member.Name())
		}
		if c.Communicator == nil {
			ranks = append(ranks, position)
			continue
		}
		rank, err := c.Communicator.RankOf(member)
		if err != nil {
			return nil, fmt.Errorf("the communicator has no rank for %s: %w", member.Name(), err)
		}
		if rank < 0 || rank >= len(c.Members) || slices.Contains(ranks, rank) {
			return nil, fmt.Errorf("the communicator gives %s rank %d, which is taken or not below %d", member.Name(), rank, len(c.Members))
		}
		ranks = append(ranks, rank)
	}
	return ranks, nil
}

// isSameAs reports whether the two have the same communicator and, in any order, the same members. Those of c must be distinct.
func (c Creation) isSameAs(other Creation) bool {
	if len(c.Members) != len(other.Members) || !isEqual(c.Communicator, other.Communicator) {
		return false
	}
	for _, member := range c.Members {
		if !slices.Contains(other.Members, member) {
			return false
		}
	}
	return true
}

// names is as in "a, b".
func names(members ...group.Member) string {
	var all []string
	for _, member := range members {
		if member == nil {
			all = append(all, "nil")
		} else {
			all = append(all, member.Name())
		}
	}
	return strings.Join(all, ", ")
}

func isComparable(value any) bool { return value == nil || reflect.ValueOf(value).Comparable() }

// isEqual is ==, extended to the maps and slices on which that panics.
func isEqual(a, b any) bool {
	if isComparable(a) && isComparable(b) {
		return a == b
	}
	return reflect.DeepEqual(a, b)
}
