package verify

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// commKey tells apart the communicators that steps can ask for. The zero key is the rank's own.
type commKey struct {
	layout Layout
	// mode has only ways that make a communicator, and never Orphaned, which is a state of the child.
	mode Mode
}

var parentKey = commKey{mode: OnParent}

// fewCTAs is fewer blocks than NCCL takes by itself on any link.
const fewCTAs = 2

// commKeyOn returns the step's communicator on so many ranks. Layouts that place those alike share one.
func (s Step) commKeyOn(ranks int) commKey {
	return commKey{layout: s.Comm.simplestOn(ranks), mode: s.Mode & commModes &^ Orphaned}
}

func (k commKey) compare(other commKey) int {
	return cmp.Or(cmp.Compare(k.mode, other.mode), cmp.Compare(k.layout, other.layout))
}

func (k commKey) config() ccl.CommConfig {
	config := ccl.CommConfig{Blocking: k.mode.has(Blocking), SharesWithSplits: k.mode.has(OnParent)}
	if k.mode.has(FewCTAs) {
		config.CTAs = fewCTAs
	}
	return config
}

// comm returns the step's communicator, which has been made. It is the zero Comm on a rank that has no part in it.
func (r *Runner) comm(s *Step) ccl.Comm {
	if s.Comm == World && !s.Mode.has(commModes) {
		return r.world
	}
	return r.comms[s.commKeyOn(r.world.Size)]
}

// ensureComms makes the communicators that the batch needs, and that no earlier one has.
func (r *Runner) ensureComms(steps Program) error {
	if err := r.ensureParent(steps); err != nil {
		return err
	}
	for i := range steps {
		key := steps[i].commKeyOn(r.world.Size)
		if key == (commKey{}) || r.hasComm(key) {
			continue
		}
		comm, err := r.makeComm(key)
		if err != nil {
			return err
		}
		r.comms[key] = comm
	}
	if !steps.modes().has(Orphaned) {
		return nil
	}
	return r.destroyComms(func(key commKey) bool { return key == parentKey })
}

func (r *Runner) hasComm(key commKey) bool {
	_, isMade := r.comms[key]
	return isMade
}

// ensureParent makes the parent of the splits if the batch needs it. The children of an earlier one are then destroyed.
func (r *Runner) ensureParent(steps Program) error {
	needsParent := func(s Step) bool {
		hasOwnOrphan := s.Mode.has(Orphaned) && r.hasComm(s.commKeyOn(r.world.Size))
		return s.Mode.has(familyModes) && !hasOwnOrphan
	}
	if r.hasComm(parentKey) || !slices.ContainsFunc(steps, needsParent) {
		return nil
	}
	if err := r.destroyComms(func(key commKey) bool { return key.mode.has(OnChild) }); err != nil {
		return err
	}
	parent, err := r.makeComm(parentKey)
	if err != nil {
		return err
	}
	r.comms[parentKey] = parent
	return nil
}

// makeComm is called by every rank of the world.
func (r *Runner) makeComm(key commKey) (ccl.Comm, error) {
	ctx := r.rank.Context()
	member := key.layout.membershipOf(r.world.Rank, r.world.Size)
	name := fmt.Sprintf("verify/%s/%d", key.layout, member.color)
	switch {
	case key.mode == 0 && r.KeptComm != nil:
		return r.KeptComm(name, member.rank, member.size)
	case key.mode == 0:
		return ccl.Join(ctx, r.device, r.rank.Store(), name, member.rank, member.size)
	case key.mode.has(InOneProcess):
		return r.joinWithGuest()
	case key.mode.has(Shrunk) && r.world.Rank == absentRank:
		return ccl.Comm{}, nil
	case key.mode.has(Shrunk):
		return r.extras.Comms.Shrink(ctx, r.world, []int{absentRank})
	case key.mode.has(OnChild):
		return r.extras.Comms.Split(ctx, r.comms[parentKey], member.color, member.rank, key.config())
	}
	id, err := r.shareID(member)
	if err != nil {
		return ccl.Comm{}, err
	}
	return r.extras.Comms.Connect(ctx, id, member.rank, member.size, key.config())
}

// shareID gives every member of a new communicator the id that its rank 0 has made. Every rank of the world must call it.
func (r *Runner) shareID(member membership) (ccl.UniqueID, error) {
	r.sharedIDs++
	key := fmt.Sprintf("verify/id/%d/%d", r.sharedIDs, member.color)
	if member.rank == 0 {
		id, err := r.device.NewID()
		if err != nil {
			return id, err
		}
		return id, r.rank.Store().Set(r.rank.Context(), key, id[:])
	}
	var id ccl.UniqueID
	values, err := r.rank.Store().Get(r.rank.Context(), key)
	if err != nil {
		return id, err
	}
	copy(id[:], values[0])
	return id, nil
}

// destroyComms releases those that are chosen, but for any that is kept. Every rank does so in the same order.
func (r *Runner) destroyComms(isChosen func(commKey) bool) error {
	var failures []error
	for _, key := range slices.SortedFunc(maps.Keys(r.comms), commKey.compare) {
		if !isChosen(key) {
			continue
		}
		failures = append(failures, r.deregister(), r.destroyComm(key))
		delete(r.comms, key)
	}
	return errors.Join(failures...)
}

func (r *Runner) destroyComm(key commKey) error {
	comm := r.comms[key]
	switch {
	case comm == (ccl.Comm{}), key.mode == 0 && r.KeptComm != nil:
		return nil
	case key.mode.has(InOneProcess):
		return r.destroyWithGuest(comm)
	}
	err := r.device.Destroy(r.rank.Context(), comm)
	if errors.Is(err, ccl.ErrAborted) { // after a call that failed, and only this gives its handle up
		return r.device.Abort(comm)
	}
	return err
}
