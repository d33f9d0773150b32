package faults

import (
	"fmt"
	"slices"
	"strings"
)

// Mix is the faults that are injected together. The zero Mix is none.
type Mix []Choice

// maxMix is how many faults a mix may have.
const maxMix = 64

// ParseMix reads faults that are joined by "+", each as [Parse] reads it. The empty text is no fault.
func ParseMix(text string) (Mix, error) {
	if text == "" {
		return nil, nil
	}
	var mix Mix
	for part := range strings.SplitSeq(text, "+") {
		if len(mix) == maxMix {
			return nil, fmt.Errorf("at most %d faults can be injected together", maxMix)
		}
		if part == "" {
			return nil, fmt.Errorf("%w %q", ErrUnknown, part)
		}
		choice, err := Parse(part)
		if err != nil {
			return nil, err
		}
		mix = append(mix, choice)
	}
	return mix, nil
}

// Culprits returns the ranks that any of the faults belongs to.
func (m Mix) Culprits() []int {
	var ranks []int
	for _, choice := range m {
		ranks = append(ranks, choice.Culprits()...)
	}
	return ranks
}

// Injectors are the faults of a [Mix] on one rank. They are not safe for concurrent use.
type Injectors []*Injector

// On returns the injectors for a rank of the job, or nil if every fault spares that rank.
func (m Mix) On(rank int) Injectors {
	var injectors Injectors
	for _, choice := range m {
		if injector := choice.On(rank); injector != nil {
			injectors = append(injectors, injector)
		}
	}
	return injectors
}

// Issue is [Injector.Issue] for all the faults, in order. Their delays add up.
func (all Injectors) Issue(call Call) Effect {
	var sum Effect
	for _, injector := range all {
		effect := injector.Issue(call)
		sum.Delay += effect.Delay
		sum.Hang = sum.Hang || effect.Hang
		sum.Crash = sum.Crash || effect.Crash
		if effect.Outage != NoOutage {
			sum.Outage, sum.StallFor = effect.Outage, effect.StallFor
		}
		sum.Before = inTurn(sum.Before, effect.Before)
		sum.After = inTurn(sum.After, effect.After)
	}
	return sum
}

// LeaksAtConnect is [Injector.LeaksAtConnect] for any of the faults.
func (all Injectors) LeaksAtConnect() bool {
	return slices.ContainsFunc(all, (*Injector).LeaksAtConnect)
}

// inTurn returns an edit that makes both, of which either may be nil.
func inTurn(first, second func(Memory)) func(Memory) {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	default:
		return func(m Memory) {
			first(m)
			second(m)
		}
	}
}
