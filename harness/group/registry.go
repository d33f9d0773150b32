package group

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
)

// WorldID is the id of the group that holds every rank of the job.
const WorldID = 0

// Registry holds one rank's process groups. It belongs to its caller, who must [Registry.Clear] it.
// Like its peer, it is used from one goroutine.
type Registry struct {
	peer  *Peer
	order []*Process // of creation
	byID  map[int]*Process
	// byRanks holds the groups that have the same ranks, oldest first.
	byRanks map[string][]*Process
	lastID  int // the highest so far
}

// NewRegistry returns a registry that holds only the world.
func NewRegistry(peer *Peer) *Registry {
	r := &Registry{peer: peer, byID: map[int]*Process{}, byRanks: map[string][]*Process{}}
	world := &Process{registry: r, id: WorldID, kind: Collective, places: map[int]int{}}
	for rank := range peer.size {
		world.ranks = append(world.ranks, rank)
		world.places[rank] = rank
	}
	r.add(world)
	return r
}

// Option adjusts [Registry.Group].
type Option func(*request)

type request struct {
	id    *int
	kind  Type
	force bool
}

// WithID chooses the group's id. By default it is one more than the highest so far.
func WithID(id int) Option { return func(r *request) { r.id = &id } }

// OfType chooses the group's type. The default is [Collective].
func OfType(kind Type) Option { return func(r *request) { r.kind = kind } }

// ForceNew makes a new group even if there is one of the same ranks.
func ForceNew() Option { return func(r *request) { r.force = true } }

// isMetBy reports whether the group has the id and the type that were asked for, if any were.
func (r request) isMetBy(group *Process) bool {
	return (r.id == nil || *r.id == group.id) && (r.kind == "" || r.kind == group.kind)
}

// Group returns the group of these ranks in this order, making it if there is none. It talks to no other rank.
// It returns a [ccl.ErrInvalidArgument], and changes nothing, if the ranks or the options are wrong, or conflict with a group that exists.
func (r *Registry) Group(ranks []int, options ...Option) (*Process, error) {
	var want request
	for _, option := range options {
		option(&want)
	}
	if want.kind != "" && want.kind != Collective && want.kind != P2P {
		return nil, invalid("there is no type of group %q: there are %q and %q", want.kind, Collective, P2P)
	}
	existing := r.byRanks[keyOf(ranks)]
	if len(existing) == 0 || want.force {
		return r.create(ranks, want)
	}
	for _, group := range existing {
		if want.isMetBy(group) {
			return group, nil
		}
	}
	return nil, invalid("%s has these ranks, and another id or type: force a new group", existing[0])
}

func (r *Registry) create(ranks []int, want request) (*Process, error) {
	places, err := r.placesOf(ranks)
	if err != nil {
		return nil, err
	}
	id := r.lastID + 1
	if want.id != nil {
		id = *want.id
	}
	switch {
	case id == WorldID:
		return nil, invalid("id %d is the world's", WorldID)
	case id < 0:
		return nil, invalid("a group's id cannot be %d", id)
	case r.byID[id] != nil:
		return nil, invalid("id %d is taken by %s", id, r.byID[id])
	}
	group := &Process{registry: r, id: id, kind: cmp.Or(want.kind, Collective), ranks: slices.Clone(ranks), places: places}
	r.add(group)
	return group, nil
}

// keyOf returns a map key for ranks in their order. It is unambiguous, since each varint shows its own end.
func keyOf(ranks []int) string {
	key := make([]byte, 0, 2*len(ranks))
	for _, rank := range ranks {
		key = binary.AppendVarint(key, int64(rank))
	}
	return string(key)
}

// placesOf returns each rank's position in the list. It fails unless they could be the members of a group.
func (r *Registry) placesOf(ranks []int) (map[int]int, error) {
	if len(ranks) == 0 {
		return nil, invalid("a group needs at least one rank")
	}
	places := make(map[int]int, len(ranks))
	for place, rank := range ranks {
		if rank < 0 || rank >= r.peer.size {
			return nil, invalid("rank %d is out of range: the job has ranks 0 to %d", rank, r.peer.size-1)
		}
		if _, seen := places[rank]; seen {
			return nil, invalid("rank %d is in the group twice", rank)
		}
		places[rank] = place
	}
	return places, nil
}

func (r *Registry) add(p *Process) {
	r.order = append(r.order, p)
	r.byID[p.id] = p
	r.lastID = max(r.lastID, p.id)
	r.index(p)
}

// index enters the group in byRanks, and unindex takes it out.
func (r *Registry) index(p *Process) {
	key := keyOf(p.ranks)
	r.byRanks[key] = append(r.byRanks[key], p)
}

func (r *Registry) unindex(p *Process) {
	key := keyOf(p.ranks)
	r.byRanks[key] = without(r.byRanks[key], p)
	if len(r.byRanks[key]) == 0 {
		delete(r.byRanks, key)
	}
}

func without(groups []*Process, p *Process) []*Process {
	return slices.DeleteFunc(groups, func(other *Process) bool { return other == p })
}

// World returns the group of every rank.
func (r *Registry) World() *Process { return r.byID[WorldID] }

// Get returns the group with the id, or a [ccl.ErrInvalidArgument] if there is none.
func (r *Registry) Get(id int) (*Process, error) {
	if p := r.byID[id]; p != nil {
		return p, nil
	}
	return nil, invalid("there is no group %d", id)
}

// List returns the groups in the order of their creation, the world first.
func (r *Registry) List() []*Process { return slices.Clone(r.order) }

// Remove destroys a group's communicator, if it has one, and forgets the group. The world cannot be removed.
func (r *Registry) Remove(ctx context.Context, id int) error {
	p, err := r.Get(id)
	if err != nil {
		return err
	}
	if id == WorldID {
		return invalid("the world cannot be removed")
	}
	r.order = without(r.order, p)
	return r.forget(ctx, p)
}

// forget releases the group, and takes it out of all but r.order.
func (r *Registry) forget(ctx context.Context, p *Process) error {
	p.removed = true
	r.unindex(p)
	delete(r.byID, p.id)
	return p.release(ctx)
}

// Clear removes every group but the world, which it leaves uninstantiated.
func (r *Registry) Clear(ctx context.Context) error {
	failures := []error{r.World().release(ctx)}
	for _, p := range r.order[1:] {
		failures = append(failures, r.forget(ctx, p))
	}
	r.order = []*Process{r.World()}
	r.lastID = WorldID
	return errors.Join(failures...)
}
