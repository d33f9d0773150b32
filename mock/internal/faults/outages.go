package faults

import (
	"strconv"
)

// Outage is a way in which a rank is lost to the others, for a program to recover from.
type Outage int

const (
	// NoOutage is that of every fault in the [Catalogue].
	NoOutage Outage = iota
	// Killed ends the rank's process as it issues the call.
	Killed
	// Stalled lets the rank issue the call, which then makes no progress and gives no error.
	Stalled
	// CutOff severs the rank from all its communicators. One that it makes later works.
	CutOff
)

// String completes a sentence that begins with the rank.
func (o Outage) String() string {
	return [...]string{"had no outage", "was killed by --mock-fault", "was stalled by --mock-fault", "was cut off by --mock-fault"}[o]
}

// outages test a program's recovery, and not the specs, so they are not in the catalogue. Only the hub can inject them.
// Each strikes once in a run, which lets a rank that is started afresh succeed.
var outages = []Fault{
	{Name: "kill", Scope: OnOneRank, outage: Killed, strike: func(*Injector, Call) Effect {
		return Effect{Outage: Killed, Crash: true}
	}},
	{Name: "stall", Scope: OnOneRank, outage: Stalled, strike: func(in *Injector, _ Call) Effect {
		return Effect{Outage: Stalled, StallFor: in.choice.delay}
	}},
	{Name: "cut-off", Scope: OnOneRank, outage: CutOff, strike: func(*Injector, Call) Effect {
		return Effect{Outage: CutOff}
	}},
}

// IsOutage reports whether only the hub can inject the fault.
func (f Fault) IsOutage() bool { return f.outage != NoOutage }

// Unstruck describes the first outage of the mix that has not struck, as in "kill at call 3 of rank 2". It is "" if there is none.
func (m Mix) Unstruck() string {
	for _, choice := range m {
		if choice.fault.IsOutage() && !choice.hasStruck.Load() {
			return choice.fault.Name + " at call " + strconv.Itoa(choice.at) + " of rank " + strconv.Itoa(choice.rank)
		}
	}
	return ""
}
