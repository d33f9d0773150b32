package mock

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/mock/internal/hub"
)

// T is a running test: a *testing.T, GinkgoT() or a *harness.Rank.
type T interface {
	Cleanup(func())
	Errorf(format string, args ...any)
}

// GroupSet is a [group.Factory] on mock GPUs that records the groups it creates. It is safe for concurrent use.
type GroupSet struct {
	options options
	hub     *hub.Hub

	mu      sync.Mutex
	devices map[group.Member]*device
	workers []*Worker
	// created holds every group in order, destroyed or not.
	created []*record
}

// record is one group.
type record struct {
	Creation
	id    group.ID
	site  string
	ranks []int
	sides []*side
	live  bool
}

// Creation is what a group was made from.
type Creation struct {
	Members []group.Member
	// Communicator is the caller's own, or nil.
	Communicator group.Communicator
}

var lastGroupID atomic.Int64

// NewGroupSet returns an empty set. When the test ends, it fails if any group, buffer or
// stream of the set has leaked, or if the mock has seen misuse.
func NewGroupSet(t T, with ...Option) *GroupSet {
	s := &GroupSet{options: gather(with), hub: hub.New(), devices: map[group.Member]*device{}}
	t.Cleanup(func() {
		if err := s.close(); err != nil {
			t.Errorf("%v", err)
		}
	})
	return s
}

// Create implements [group.Factory]. If it fails, no member is left with the group.
func (s *GroupSet) Create(ctx context.Context, members []group.Member, own group.Communicator) (group.ID, error) {
	r := &record{
		Creation: Creation{Members: slices.Clone(members), Communicator: own},
		id:       group.ID(fmt.Sprintf("group-%d", lastGroupID.Add(1))),
		site:     callsite.Here(),
	}
	var err error
	if r.ranks, err = r.assignRanks(); err != nil {
		return "", ccl.Errorf(ccl.ErrInvalidArgument, "creating a group of %s: %w", r.Creation, err)
	}
	for i, member := range members {
		r.sides = append(r.sides, &side{record: r, index: i, device: s.deviceOf(member)})
	}
	if err := r.initialise(ctx, s.options.timeout); err != nil {
		return "", fmt.Errorf("creating a group of %s: %w", r.Creation, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r.live, s.created = true, append(s.created, r)
	return r.id, nil
}

func (c Creation) assignRanks() ([]int, error) {
	if len(c.Members) == 0 {
		return nil, errors.New("it has no members")
	}
	ranks := make([]int, len(c.Members))
	for i, member := range c.Members {
		if member == nil || !isComparable(member) {
			return nil, fmt.Errorf("member %d is a %T, which cannot be told from others: use a pointer", i, member)
		}
		if slices.Contains(c.Members[:i], member) {
			return nil, fmt.Errorf("%s is listed twice", member.Name())
		}
		if ranks[i] = i; c.Communicator == nil {
			continue
		}
		var err error
		if ranks[i], err = c.Communicator.RankOf(member); err != nil {
			return nil, fmt.Errorf("the communicator has no rank for %s: %w", member.Name(), err)
		}
		if ranks[i] < 0 || ranks[i] >= len(ranks) || slices.Contains(ranks[:i], ranks[i]) {
			return nil, fmt.Errorf("the communicator gives %s rank %d, which is taken or not below %d", member.Name(), ranks[i], len(ranks))
		}
	}
	return ranks, nil
}

func (s *GroupSet) deviceOf(member group.Member) *device {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.devices[member] == nil {
		d, _ := openDevice(s.hub.Link(), s.options.place(len(s.devices)), s.options.timeout) // a link within the process cannot fail
		d.shared, s.devices[member] = true, d
	}
	return s.devices[member]
}

// Destroy implements [group.Factory].
func (s *GroupSet) Destroy(ctx context.Context, id group.ID) error {
	s.mu.Lock()
	i := slices.IndexFunc(s.created, func(r *record) bool { return r.id == id && r.live })
	if i < 0 {
		s.mu.Unlock()
		return nil
	}
	r := s.created[i]
	r.live = false
	s.mu.Unlock()
	return r.tearDown(ctx, s.options.timeout)
}

// Groups returns what each group that now exists was made from.
func (s *GroupSet) Groups() map[group.ID]Creation {
	s.mu.Lock()
	defer s.mu.Unlock()
	groups := map[group.ID]Creation{}
	for _, r := range s.created {
		if r.live {
			groups[r.id] = Creation{Members: slices.Clone(r.Members), Communicator: r.Communicator}
		}
	}
	return groups
}

// CheckInit fails unless exactly the expected groups exist, and says which are
// missing and which are extra. The order of groups, and of members, does not matter.
func (s *GroupSet) CheckInit(expected ...Creation) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	extra := slices.DeleteFunc(slices.Clone(s.created), func(r *record) bool { return !r.live })
	var faults []string
	for _, want := range expected {
		if i := slices.IndexFunc(extra, func(r *record) bool { return r.same(want) }); i >= 0 {
			extra = slices.Delete(extra, i, i+1)
		} else {
			faults = append(faults, "missing: a group of "+want.String())
		}
	}
	for _, r := range extra {
		faults = append(faults, "extra: "+r.describe())
	}
	if len(faults) > 0 {
		return fmt.Errorf("the groups are not the expected ones\n  %s", strings.Join(faults, "\n  "))
	}
	return nil
}

// CheckTeardown returns a [ccl.ErrLeak] unless each of the groups is gone from the set and
// from every member. With no ids, it checks every group that the set has created.
func (s *GroupSet) CheckTeardown(ids ...group.ID) error {
	s.mu.Lock()
	created, live := slices.Clone(s.created), map[group.ID]bool{}
	for _, r := range created {
		live[r.id] = r.live
	}
	s.mu.Unlock()
	for _, id := range ids {
		if _, known := live[id]; !known {
			return ccl.Errorf(ccl.ErrInvalidArgument, "this set never created a group %q", id)
		}
	}
	var leaks []string
	for _, r := range created {
		if len(ids) > 0 && !slices.Contains(ids, r.id) {
			continue
		}
		holders := slices.DeleteFunc(slices.Clone(r.Members), func(m group.Member) bool { return !slices.Contains(m.Groups(), r.id) })
		if live[r.id] {
			leaks = append(leaks, r.describe()+", was never destroyed")
		} else if len(holders) > 0 {
			leaks = append(leaks, r.describe()+", is still held by "+names(holders))
		}
	}
	if len(leaks) > 0 {
		return ccl.Errorf(ccl.ErrLeak, "groups have leaked\n  %s", strings.Join(leaks, "\n  "))
	}
	return nil
}

func (s *GroupSet) close() error {
	leaked := s.CheckTeardown()
	s.mu.Lock()
	defer s.mu.Unlock()
	if leaked == nil { // otherwise the groups' own streams would be listed again
		for _, w := range s.workers {
			_ = w.tensors.Free() // any failure is among the findings
		}
		for _, d := range s.devices {
			_ = d.Close()
		}
	}
	return errors.Join(leaked, errors.Join(s.hub.Findings()...))
}

func (r *record) describe() string {
	return fmt.Sprintf("%s of %s, created at %s", r.id, r.Creation, r.site)
}

func (c Creation) String() string {
	if c.Communicator == nil {
		return "[" + names(c.Members) + "]"
	}
	if named, ok := c.Communicator.(fmt.Stringer); ok {
		return fmt.Sprintf("[%s] with communicator %s", names(c.Members), named)
	}
	return fmt.Sprintf("[%s] with its own %T", names(c.Members), c.Communicator)
}

func (c Creation) same(other Creation) bool {
	return len(c.Members) == len(other.Members) && isSame(c.Communicator, other.Communicator) &&
		!slices.ContainsFunc(c.Members, func(m group.Member) bool { return !slices.Contains(other.Members, m) })
}

func names(members []group.Member) string {
	all := make([]string, len(members))
	for i, member := range members {
		if all[i] = "nil"; member != nil {
			all[i] = member.Name()
		}
	}
	return strings.Join(all, ", ")
}

func isComparable(value any) bool { return value == nil || reflect.ValueOf(value).Comparable() }

// isSame is ==, extended to the maps and slices on which that panics.
func isSame(a, b any) bool {
	if isComparable(a) && isComparable(b) {
		return a == b
	}
	return reflect.DeepEqual(a, b)
}
