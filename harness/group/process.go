package group

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Type is what a process group is for.
type Type string

// The types.
const (
	Collective Type = "collective"
	// P2P warms up with an all-to-all, so that no later send has to set up its connection.
	P2P Type = "p2p"
)

// Process is an ordered set of a job's ranks. It has no communicator until it is instantiated.
type Process struct {
	registry *Registry
	id       int
	kind     Type
	ranks    []int
	// places holds each member's position in ranks.
	places       map[int]int
	instantiated bool
	removed      bool
	link         Link
}

// ID is the group's id in its registry.
func (p *Process) ID() int { return p.id }

// Type is what the group is for.
func (p *Process) Type() Type { return p.kind }

// Ranks are the members' ranks in the job, in their order in the group.
func (p *Process) Ranks() []int { return slices.Clone(p.ranks) }

// Size is the number of members.
func (p *Process) Size() int { return len(p.ranks) }

// Has reports whether a rank of the job is a member.
func (p *Process) Has(rank int) bool {
	_, isMember := p.places[rank]
	return isMember
}

// LocalRank is the place in the group of a rank of the job. It fails for an outsider.
func (p *Process) LocalRank(rank int) (int, error) {
	place, isMember := p.places[rank]
	if !isMember {
		return 0, invalid("rank %d is not in %s", rank, p)
	}
	return place, nil
}

// String gives "group 3 of [0 2]". A long list of ranks is cut.
func (p *Process) String() string {
	const shown = 8
	if len(p.ranks) > shown {
		return fmt.Sprintf("group %d of %v and %d more", p.id, p.ranks[:shown], len(p.ranks)-shown)
	}
	return fmt.Sprintf("group %d of %v", p.id, p.ranks)
}

// Add appends members. It fails, adding none, once the group is instantiated, or if a rank is out of range or a member already.
func (p *Process) Add(ranks ...int) error {
	if p.instantiated || p.removed {
		return ccl.Errorf(ccl.ErrMisuse, "ranks cannot be added to %s: it has been instantiated or removed", p)
	}
	all := slices.Concat(p.ranks, ranks)
	places, err := p.registry.placesOf(all)
	if err != nil {
		return err
	}
	p.registry.unindex(p)
	p.ranks = all
	p.places = places
	p.registry.index(p)
	return nil
}

// IsInstantiated reports whether [Process.Instantiate] has succeeded.
func (p *Process) IsInstantiated() bool { return p.instantiated }

// Instantiate connects the members, who must instantiate the groups that they share in the same order.
// It makes no communicator on an outsider or for one rank, and does nothing a second time. If it fails, it leaves nothing.
func (p *Process) Instantiate(ctx context.Context) error {
	peer := p.registry.peer
	if p.removed {
		return ccl.Errorf(ccl.ErrMisuse, "%s has been removed from its registry", p)
	}
	if !p.instantiated && p.Has(peer.rank) && p.Size() > 1 {
		link, err := p.connect(ctx, peer)
		if err != nil {
			return fmt.Errorf("instantiating %s: %w", p, err)
		}
		p.link = link
	}
	p.instantiated = true
	return nil
}

// connect makes this member's link, and makes the first calls on it, in which the library sets up its connections.
func (p *Process) connect(ctx context.Context, peer *Peer) (Link, error) {
	firstCalls := []ccl.Kind{ccl.Barrier}
	if p.kind == P2P {
		firstCalls = append(firstCalls, ccl.AllToAll)
	}
	for _, kind := range firstCalls {
		if err := peer.device.Info().Require(kind); err != nil {
			return Link{}, err
		}
	}
	link, err := peer.connect(ctx, "ranks "+keyOf(p.ranks), p.places[peer.rank], p.Size())
	if err != nil {
		return Link{}, err
	}
	for _, kind := range firstCalls {
		if err := link.warmUp(ctx, kind); err != nil {
			return Link{}, errors.Join(err, link.abort())
		}
	}
	return link, nil
}

// Link instantiates the group if need be, and returns this rank's communicator and stream.
// It is the zero Link on an outsider, and in a group of one.
func (p *Process) Link(ctx context.Context) (Link, error) {
	err := p.Instantiate(ctx)
	return p.link, err
}

// release destroys the communicator, if there is one, and leaves the group uninstantiated.
func (p *Process) release(ctx context.Context) error {
	link := p.link
	p.link = Link{}
	p.instantiated = false
	if link.Device == nil {
		return nil
	}
	return link.close(ctx)
}
