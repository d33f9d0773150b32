package mock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/server"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// T is a running test: a *testing.T, GinkgoT() or a *harness.Rank.
type T interface {
	Cleanup(func())
	Errorf(format string, args ...any)
}

// GroupSet is a [group.Factory] on mock GPUs that records the groups it creates. It is safe for concurrent use.
type GroupSet struct {
	options options
	hub     *server.Hub

	mu sync.Mutex
	// devices holds one for each member that the set has met, in that order, and deviceOf finds a member's.
	devices  []*device
	deviceOf map[group.Member]*device
	workers  []*Worker
	// created holds every group in order, destroyed or not, and groupOf finds one by its id.
	created []*createdGroup
	groupOf map[group.ID]*createdGroup
}

// lastGroupID is shared by all sets, so that one never takes another's group for its own.
var lastGroupID atomic.Int64

// NewGroupSet returns an empty set. When the test ends, it fails if any group, buffer or
// stream of the set has leaked, or if the mock has seen misuse.
func NewGroupSet(t T, with ...Option) *GroupSet {
	s := &GroupSet{options: applyOptions(with), hub: newHub(), deviceOf: map[group.Member]*device{}, groupOf: map[group.ID]*createdGroup{}}
	t.Cleanup(func() {
		if err := s.close(); err != nil {
			t.Errorf("%v", err)
		}
	})
	return s
}

// Create implements [group.Factory]. If it fails, no member is left with the group.
func (s *GroupSet) Create(ctx context.Context, members []group.Member, own group.Communicator) (group.ID, error) {
	g := &createdGroup{
		Creation: Creation{Members: slices.Clone(members), Communicator: own},
		id:       group.ID(fmt.Sprintf("group-%d", lastGroupID.Add(1))),
		site:     callsite.Here(),
		timeout:  s.options.timeout,
	}
	ranks, err := g.assignRanks()
	if err != nil {
		return "", ccl.Errorf(ccl.ErrInvalidArgument, "creating a group of %s: %w", g.Creation, err)
	}
	for i, member := range members {
		g.sides = append(g.sides, &side{group: g, member: member, rank: ranks[i], device: s.deviceFor(member)})
	}
	if err := g.initialise(ctx); err != nil {
		return "", fmt.Errorf("creating a group of %s: %w", g.Creation, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.created = append(s.created, g)
	s.groupOf[g.id] = g
	return g.id, nil
}

// deviceFor returns the member's device, and opens one for a member that is new.
func (s *GroupSet) deviceFor(member group.Member) *device {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.deviceOf[member] == nil {
		opened := s.options.openDevice(s.hub, len(s.devices))
		opened.waitMode = wire.ModeBlock
		s.devices = append(s.devices, opened)
		s.deviceOf[member] = opened
	}
	return s.deviceOf[member]
}

// Destroy implements [group.Factory]. It does nothing to a group that is gone already, or was never the set's.
func (s *GroupSet) Destroy(ctx context.Context, id group.ID) error {
	g := s.find(id)
	if g == nil || !g.isDestroyed.CompareAndSwap(false, true) {
		return nil
	}
	return g.tearDown(ctx)
}

// find returns the group with the id, destroyed or not, or nil if the set never created it.
func (s *GroupSet) find(id group.ID) *createdGroup {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.groupOf[id]
}

// allGroups returns every group in order, destroyed or not.
func (s *GroupSet) allGroups() []*createdGroup {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.created)
}

func (s *GroupSet) liveGroups() []*createdGroup {
	return slices.DeleteFunc(s.allGroups(), func(g *createdGroup) bool { return g.isDestroyed.Load() })
}

// Groups returns what each group that now exists was made from.
func (s *GroupSet) Groups() map[group.ID]Creation {
	groups := map[group.ID]Creation{}
	for _, g := range s.liveGroups() {
		groups[g.id] = Creation{Members: slices.Clone(g.Members), Communicator: g.Communicator}
	}
	return groups
}

// CheckInit fails unless exactly the expected groups exist, and says which are
// missing and which are extra. The order of groups, and of members, does not matter.
func (s *GroupSet) CheckInit(expected ...Creation) error {
	extra := s.liveGroups()
	var differences []string
	for _, want := range expected {
		i := slices.IndexFunc(extra, func(g *createdGroup) bool { return g.isSameAs(want) })
		if i < 0 {
			differences = append(differences, "missing: a group of "+want.String())
			continue
		}
		extra = slices.Delete(extra, i, i+1)
	}
	for _, g := range extra {
		differences = append(differences, "extra: "+g.describe())
	}
	if len(differences) > 0 {
		return fmt.Errorf("the groups are not the expected ones\n  %s", strings.Join(differences, "\n  "))
	}
	return nil
}

// CheckTeardown returns a [ccl.ErrLeak] unless each of the groups is gone from the set and
// from every member. With no ids, it checks every group that the set has created.
func (s *GroupSet) CheckTeardown(ids ...group.ID) error {
	isChosen := map[group.ID]bool{}
	for _, id := range ids {
		if s.find(id) == nil {
			return ccl.Errorf(ccl.ErrInvalidArgument, "this set never created a group %q", id)
		}
		isChosen[id] = true
	}
	var leaks []string
	for _, g := range s.allGroups() {
		if len(ids) > 0 && !isChosen[g.id] {
			continue
		}
		if !g.isDestroyed.Load() {
			leaks = append(leaks, g.describe()+", was never destroyed")
		} else if holders := g.holders(); len(holders) > 0 {
			leaks = append(leaks, g.describe()+", is still held by "+names(holders...))
		}
	}
	if len(leaks) > 0 {
		return ccl.Errorf(ccl.ErrLeak, "groups have leaked\n  %s", strings.Join(leaks, "\n  "))
	}
	return nil
}

// close returns all that is wrong at the end of the test.
func (s *GroupSet) close() error {
	leaked := s.CheckTeardown()
	if leaked == nil { // otherwise the groups' own streams would be listed again
		s.closeDevices()
	}
	mistakes := errors.Join(finding.Fold(s.hub.Findings())...)
	return errors.Join(leaked, mistakes)
}

// closeDevices drops its errors, since each is among the hub's findings.
func (s *GroupSet) closeDevices() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.workers {
		_ = w.tensors.Free()
	}
	for _, d := range s.devices {
		_ = d.Close()
	}
}
