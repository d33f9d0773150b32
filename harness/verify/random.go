package verify

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Chooser draws supported steps at random, the same on every rank.
type Chooser struct {
	random *rand.Rand
	plan   Plan
	byKind [][]Step
	lastID int
}

// Chooser returns one whose draws follow from the plan's seed and the purpose, or nil if the device takes no step.
func (p Plan) Chooser(purpose string) *Chooser {
	seed := uint64(p.Seed)
	for _, letter := range purpose {
		seed = mix(seed, int(letter))
	}
	c := &Chooser{random: rand.New(rand.NewPCG(seed, 0)), plan: p}
	for _, kind := range Kinds() {
		var steps []Step
		for _, dtype := range ccl.DTypes() {
			for _, op := range ccl.Ops() {
				s, onHalves := Step{Kind: kind, DType: dtype, Op: op}, Step{Kind: kind, DType: dtype, Op: op, Comm: Halves}
				if (kind.Reduces() || op == ccl.Sum) && p.Supports(s.Needs()...) && (Program{s, onHalves}).judgeable(p.Ranks) == nil {
					steps = append(steps, s)
				}
			}
		}
		if steps != nil {
			c.byKind = append(c.byKind, steps)
		}
	}
	if c.byKind == nil {
		return nil
	}
	return c
}

// Step returns any call with a new ID, on the world, whose larger buffer has up to about so many bytes.
func (c *Chooser) Step(bytes int) Step {
	steps := c.byKind[c.random.IntN(len(c.byKind))]
	return c.Vary(steps[c.random.IntN(len(steps))], bytes)
}

// Of is [Chooser.Step] of a given kind, if the device has that.
func (c *Chooser) Of(kind ccl.Kind, bytes int) Step {
	for _, steps := range c.byKind {
		if steps[0].Kind == kind {
			return c.Vary(steps[c.random.IntN(len(steps))], bytes)
		}
	}
	return c.Step(bytes)
}

// Vary is [Chooser.Step] for a given kind, dtype and op.
func (c *Chooser) Vary(s Step, bytes int) Step {
	c.lastID++
	s.ID, s.InPlace = c.lastID, hasInPlaceForm(s.Kind) && c.random.IntN(3) == 0
	most := max(bytes/s.DType.Size()/s.Blocks(c.plan.Ranks), 2)
	s.Count = int(math.Pow(float64(most), math.Sqrt(c.random.Float64()))) // any magnitude, the larger more often
	if s.Kind.HasRoot() || s.Kind == ccl.Send {
		s.Root = c.random.IntN(c.plan.Ranks)
	}
	if c.random.IntN(3) == 0 {
		s.SendOffset, s.RecvOffset = c.random.IntN(4), c.random.IntN(4)
	}
	return s
}

// After returns a step that takes the other's output as its input, if the device has any that can.
func (c *Chooser) After(earlier Step) Step {
	for range 256 {
		s := c.Step(0)
		s.DType, s.Stream, s.From = earlier.DType, earlier.Stream, earlier.ID
		_, available := earlier.sizes(c.plan.Ranks)
		s.Count = 1
		block, _ := s.sizes(c.plan.Ranks)
		s.Count = available / block
		if s.Count > 0 && s.Count*s.Blocks(c.plan.Ranks) <= 1<<14 && s.canBeModelled(c.plan.Ranks) && c.plan.Supports(s.Needs()...) &&
			s.Kind != ccl.Reduce && s.Kind != ccl.Gather {
			return s
		}
	}
	return c.Step(1 << 10)
}

// Over returns a step that writes its output where the other read its input.
func (c *Chooser) Over(earlier Step) Step {
	c.lastID++
	s := earlier
	s.ID, s.Onto, s.From, s.InPlace, s.Grouped, s.Sync, s.Free = c.lastID, earlier.ID, 0, false, false, false, false
	if send, recv := s.sizes(c.plan.Ranks); recv > send {
		s.Count /= c.plan.Ranks
	}
	return s
}

// Program returns steps that mix everything: groups, streams, communicators, syncs, chains, reuse and late ranks.
func (c *Chooser) Program(length, bytes int) Program {
	p := Program{c.Step(bytes)}
	for len(p) < length {
		last, s := p[len(p)-1], c.Step(bytes)
		earlier := p[max(len(p)-1-c.random.IntN(3), 0)]
		switch chance := c.random.IntN(10); {
		case chance < 2:
			s = c.After(earlier)
		case chance < 3:
			s = c.Over(earlier)
		case chance < 6 && !last.Sync && !last.Free: // a group keeps to one stream and communicator, which any library must take
			s.Grouped, s.Stream, s.Comm = true, last.Stream, last.Comm
		default:
			s.Stream, s.Comm = c.random.IntN(3), Layout(c.random.IntN(len(layoutNames)))
		}
		if s.Sync, s.Free = c.random.IntN(8) == 0, c.random.IntN(64) == 0; c.random.IntN(32) == 0 {
			s.Delay, s.LateRank = time.Millisecond, c.random.IntN(c.plan.Ranks)
		}
		p = append(p, s)
	}
	return p
}
