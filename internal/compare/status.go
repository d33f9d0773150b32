package compare

import (
	"cmp"
	"slices"

	"github.com/allcheck/allcheck/internal/verdict"
)

// cause is what the places of one finding have in common.
type cause struct {
	status verdict.Status
	// isGap marks what was merely not compared, which is less grave than a run that could not be made or finished.
	isGap  bool
	reason string
}

func unfit(reason string) cause { return cause{status: verdict.Unfit, reason: reason} }

func notChecked(reason string) cause {
	return cause{status: verdict.NoRun, isGap: true, reason: reason}
}

// gravity follows docs/command.md: a failed check, then a run that was not finished, then a machine that is unfit, and last a gap.
func (c cause) gravity() int {
	if c.isGap {
		return 0
	}
	return 1 + slices.Index([]verdict.Status{verdict.Unfit, verdict.NoRun, verdict.Fail}, c.status)
}

func (c *Comparison) find(why cause, place spot) { c.causes.at(why).add(place) }

// note adds something that the reader should know, and that does not bear on the status.
func (c *Comparison) note(text string) { c.Notes = append(c.Notes, text) }

// conclude works out the findings and the exit status from the causes so far.
func (c *Comparison) conclude() {
	causes := slices.Clone(c.causes.keys)
	slices.SortStableFunc(causes, func(a, b cause) int { return cmp.Compare(b.gravity(), a.gravity()) })
	c.Findings = nil
	for _, why := range causes {
		c.Findings = append(c.Findings, Finding{ExitStatus: why.status, Reason: why.reason, Where: c.causes.at(why).where()})
	}
	if len(causes) > 0 {
		c.ExitStatus = causes[0].status
	}
}
