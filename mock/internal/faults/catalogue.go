package faults

import (
	"slices"
	"time"
)

// Fault is one entry of the catalogue.
type Fault struct {
	// Name is what the setting mock.fault calls it, and What says what it does.
	Name, What string
	// Report is the public report of a real fault of this kind, if there is one.
	Report string
	Scope  Scope
	// Part is set for a fault of the fabric, and isSlow then says to which ranks it slows the route from one in that part.
	Part   Part
	isSlow func(f Fabric, from, to int) bool
	// Needs is what a run must have for the fault to show, beyond four ranks at level quick.
	Needs Need
	// IsOfMode means that area:modes alone is enough to catch it.
	IsOfMode bool
	// TrialParameters let it show in a brief run, where its defaults might not.
	TrialParameters string
	// every and delay are the defaults of those parameters, where they are not 0.
	every int
	delay time.Duration
	// changesArguments marks a fault that must strike all ranks alike, or they would disagree.
	changesArguments bool
	outage           Outage
	// strike decides what becomes of a call that the parameters select. It is nil for the leak, which strikes no call.
	strike func(*Injector, Call) Effect
}

// Need is a kind of run.
type Need int

const (
	// Quick is four ranks at level quick.
	Quick Need = iota
	// OneRank is a world of one rank.
	OneRank
	// Full is level full, which has the largest calls.
	Full
	// Timing is a benchmark, since the results are right.
	Timing
	// Deadline is a short timeout, since nothing else ends the run.
	Deadline
	// Endurance is the spec of that name. Another may meet the fault by chance, but not again in the search for its rank.
	Endurance
	// WrongInBurn is a burn-in, which ends with a wrong result.
	WrongInBurn
	// SlowInBurn is a burn-in, which ends with a slow rank.
	SlowInBurn
)

// Scope says where a fault strikes unless its parameters say otherwise.
type Scope int

const (
	// OnEveryRank is a defect of the library, which no rank is to blame for.
	OnEveryRank Scope = iota
	// OnOneRank strikes rank 0.
	OnOneRank
	// OnOneLink strikes rank 0, in communicators that rank 1 is in too.
	OnOneLink
)

// Catalogue lists every fault that the specs must catch.
var Catalogue = slices.Concat(reported, wrongData, wrongArithmetic, wrongInSequence, wrongInMode, misbehaviour, ofFabric, underLoad)

var known = slices.Concat(Catalogue, outages)

// Names lists the catalogue, and then the outages.
func Names() []string {
	names := make([]string, len(known))
	for i := range known {
		names[i] = known[i].Name
	}
	return names
}

// Find returns the fault of exactly this name, or nil.
func Find(name string) *Fault {
	for i := range known {
		if known[i].Name == name {
			return &known[i]
		}
	}
	return nil
}

// misbehaviour are the faults that leave the data alone.
var misbehaviour = []Fault{
	{
		Name:   "hang",
		What:   "a rank never returns from a call",
		Scope:  OnOneRank,
		Needs:  Deadline,
		strike: func(*Injector, Call) Effect { return Effect{Hang: true} },
	},
	{
		Name:   "crash",
		What:   "a rank dies in a call",
		Scope:  OnOneRank,
		strike: func(*Injector, Call) Effect { return Effect{Crash: true} },
	},
	{
		Name:   "slow",
		What:   "a rank is late for every call",
		Scope:  OnOneRank,
		delay:  5 * time.Millisecond,
		Needs:  Timing,
		strike: delay,
	},
	{
		Name:   "slow-link",
		What:   "calls are late where two ranks are both in the communicator",
		Scope:  OnOneLink,
		delay:  5 * time.Millisecond,
		Needs:  Timing,
		strike: delay,
	},
}

func delay(in *Injector, _ Call) Effect { return Effect{Delay: in.choice.delay} }
