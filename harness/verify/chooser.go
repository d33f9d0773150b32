package verify

import (
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/cover"
)

// Chooser draws supported steps at random. Ranks that use theirs in the same way draw the same.
type Chooser struct {
	plan    Plan
	sampler *cover.Sampler
}

// Chooser returns one whose draws follow from the plan's seed and the purpose, or nil if the device takes no step.
// It draws only steps that can be judged, in any [Layout].
func (p Plan) Chooser(purpose string) *Chooser {
	sampler := cover.Plan(p).Sampler(purpose, p.canJudge)
	if sampler == nil {
		return nil
	}
	return &Chooser{plan: p, sampler: sampler}
}

// Step returns any call with a new ID, on the world, whose larger buffer has up to about so many bytes.
func (c *Chooser) Step(bytes int) Step { return Step{}.withCase(c.sampler.Any(bytes)) }

// Of is [Chooser.Step] of a given kind, if the device has that.
func (c *Chooser) Of(kind ccl.Kind, bytes int) Step {
	return Step{}.withCase(c.sampler.Of(kind, bytes))
}

// Vary is [Chooser.Step] for a given kind, dtype and op. It keeps the step's values, and its relations to other steps.
func (c *Chooser) Vary(s Step, bytes int) Step { return s.withCase(c.sampler.Vary(s.asCase(), bytes)) }

// After returns a step that takes the other's output as its input. If it finds none that can, it returns any small step.
func (c *Chooser) After(earlier Step) Step {
	const draws, mostElements = 256, 1 << 14
	ranks := c.plan.Ranks
	_, available := earlier.bufferSizes(ranks)
	for range draws {
		s := c.Step(0)
		s.From = earlier.ID
		s.DType = earlier.DType
		s.Stream = earlier.Stream
		s.Count = available / s.DType.Size()
		if cover.HasInputBlocks(s.Kind) {
			s.Count /= ranks
		}
		fits := s.Count > 0 && s.Count*s.Blocks(ranks) <= mostElements
		if fits && s.canBeChained(ranks) && s.givesAllRanksOutput() && c.plan.Supports(s.Needs()...) {
			return s
		}
	}
	return c.Step(1 << 10)
}

// Over returns a step like the other, that writes its output where the other read its input.
func (c *Chooser) Over(earlier Step) Step {
	s := earlier
	s.ID = c.sampler.NewID()
	s.Onto = earlier.ID
	s.From = 0
	s.InPlace = false
	s.Grouped = false
	s.Sync = false
	s.Free = false
	if send, recv := s.bufferSizes(c.plan.Ranks); recv > send {
		s.Count /= c.plan.Ranks
	}
	return s
}

// Program returns steps that mix everything: groups, streams, communicators, syncs, chains, reuse and late ranks.
// It has that length, but at least one step.
func (c *Chooser) Program(length, bytes int) Program {
	p := Program{c.Step(bytes)}
	for len(p) < length {
		s := c.following(p, bytes)
		s.Sync = c.sampler.OneIn(8)
		s.Free = c.sampler.OneIn(64)
		if c.sampler.OneIn(32) {
			s.Delay = time.Millisecond
			s.LateRank = c.sampler.IntN(c.plan.Ranks)
		}
		p = append(p, s)
	}
	return p
}

// following returns a step that uses the buffers of one of the program's last three, joins its last group, or stands alone.
func (c *Chooser) following(p Program, bytes int) Step {
	const streams = 3
	s := c.Step(bytes)
	last := p[len(p)-1]
	recent := p[max(len(p)-1-c.sampler.IntN(3), 0)]
	switch tenths := c.sampler.IntN(10); {
	case tenths < 2:
		return c.After(recent)
	case tenths < 3:
		return c.Over(recent)
	case tenths < 6 && !last.endsBatch():
		// A group keeps to one stream and communicator, which any library must take.
		s.Grouped = true
		s.Stream = last.Stream
		s.Comm = last.Comm
	default:
		s.Stream = c.sampler.IntN(streams)
		s.Comm = Layout(c.sampler.IntN(len(layoutNames)))
	}
	return s
}
