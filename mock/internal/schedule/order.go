// Package schedule is about the order of what happens in the mock: an [Order] chooses that by a seed, and a [Timeline]
// records it. Both are plain data structures, with no clock, and neither is safe for concurrent use.
package schedule

import (
	"math/rand/v2"
	"slices"
)

// maxPassed is how often a turn may be passed over before it becomes urgent. Without a limit, a thread that polls
// could starve an unlucky turn for ever.
const maxPassed = 256

// Order holds the things that could happen next, and lets a seed choose among them. The choice depends on who offered
// each turn, and not on when, so that a run can be replayed on a machine of any speed.
type Order struct {
	seed  uint64
	turns []offer
}

// Turn is one thing that could happen next.
type Turn struct {
	Actor Actor
	// Count tells this turn from the actor's others.
	Count int
	// Urgent turns go before all that are not.
	Urgent bool
	// Take makes it happen.
	Take func()
}

// Actor is a thread or a GPU.
type Actor interface {
	// Identity is asked at each choice, since a rank becomes known only as its program runs.
	Identity() Identity
}

// Identity names an actor in a way that is the same on every run of a program.
type Identity struct {
	// Rank and Place, which tells apart the actors of one rank, feed the choice.
	Rank, Place int
	// PID only breaks ties between actors that are otherwise alike. It may differ between runs, if its order does not.
	PID int
}

type offer struct {
	Turn
	passed int
}

// NewOrder returns an order with no turns.
func NewOrder(seed uint64) *Order { return &Order{seed: seed} }

// Offer adds a turn.
func (o *Order) Offer(turn Turn) { o.turns = append(o.turns, offer{Turn: turn}) }

// Len is the number of turns that have been offered and not yet chosen.
func (o *Order) Len() int { return len(o.turns) }

// Choose removes and returns the turn with the highest priority, or false if there is none. It does not take the turn.
// A turn keeps its priority from one choice to the next, so some wait for many others.
func (o *Order) Choose() (Turn, bool) {
	if len(o.turns) == 0 {
		return Turn{}, false
	}
	var best int
	var highest priority
	for i := range o.turns {
		o.turns[i].passed++
		drawn := o.priorityOf(o.turns[i])
		if i == 0 || slices.Compare(drawn[:], highest[:]) > 0 {
			best, highest = i, drawn
		}
	}
	chosen := o.turns[best].Turn
	o.turns = slices.Delete(o.turns, best, best+1)
	return chosen, true
}

// priority is compared word by word: urgency, a random draw, and the process.
type priority [3]uint64

func (o *Order) priorityOf(turn offer) priority {
	var urgency uint64
	if turn.Urgent || turn.passed > maxPassed {
		urgency = 1
	}
	identity := turn.Actor.Identity()
	actorSeed := rand.NewPCG(o.seed, uint64(identity.Rank)<<32^uint64(uint32(identity.Place))).Uint64()
	draw := rand.NewPCG(actorSeed, uint64(turn.Count)).Uint64()
	return priority{urgency, draw, uint64(identity.PID)}
}
