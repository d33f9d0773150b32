package cover

import (
	"math"
	"math/rand/v2"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

// Sampler draws supported cases at random. Samplers of the same plan and purpose that are used alike draw the same.
type Sampler struct {
	random *rand.Rand
	ranks  int
	// byKind holds, for each kind that has any, a case of each dtype and op that may be drawn.
	byKind [][]Case
	lastID int
}

// Sampler returns one whose draws follow from the plan's seed and the purpose. It draws only those combinations of kind,
// dtype and op that the plan supports and admits accepts, and is nil if there is none.
func (p Plan) Sampler(purpose string, admits func(Case) bool) *Sampler {
	s := &Sampler{random: rand.New(rand.NewPCG(p.seedFor(purpose), 0)), ranks: p.Ranks}
	for _, kind := range Kinds() {
		if cases := p.casesOfKind(kind, admits); cases != nil {
			s.byKind = append(s.byKind, cases)
		}
	}
	if s.byKind == nil {
		return nil
	}
	return s
}

// seedFor returns a seed that follows from the plan's and from the purpose.
func (p Plan) seedFor(purpose string) uint64 {
	seed := uint64(p.Seed)
	for _, letter := range purpose {
		seed = oracle.Mix(seed, int(letter))
	}
	return seed
}

func (p Plan) casesOfKind(kind ccl.Kind, admits func(Case) bool) []Case {
	ops := []ccl.Op{ccl.Sum} // the zero value
	if kind.Reduces() {
		ops = ccl.Ops()
	}
	var cases []Case
	for _, dtype := range ccl.DTypes() {
		for _, op := range ops {
			c := Case{Kind: kind, DType: dtype, Op: op}
			if p.Supports(c.Needs()...) && admits(c) {
				cases = append(cases, c)
			}
		}
	}
	return cases
}

// Any returns a case with a new ID, whose larger buffer has up to about so many bytes. Every kind is equally likely.
func (s *Sampler) Any(bytes int) Case {
	return s.oneOf(s.byKind[s.IntN(len(s.byKind))], bytes)
}

// Of is [Sampler.Any] of the given kind, if the sampler has that.
func (s *Sampler) Of(kind ccl.Kind, bytes int) Case {
	for _, cases := range s.byKind {
		if cases[0].Kind == kind {
			return s.oneOf(cases, bytes)
		}
	}
	return s.Any(bytes)
}

func (s *Sampler) oneOf(cases []Case, bytes int) Case {
	return s.Vary(cases[s.IntN(len(cases))], bytes)
}

// Vary returns the case with a new ID, placement, count and root, and one time in three with new offsets.
func (s *Sampler) Vary(c Case, bytes int) Case {
	c.ID = s.NewID()
	c.InPlace = HasInPlaceForm(c.Kind) && s.OneIn(3)
	most := max(bytes/c.DType.Size()/Blocks(c.Kind, s.ranks), 2)
	c.Count = int(math.Pow(float64(most), math.Sqrt(s.random.Float64()))) // any magnitude, the larger more often
	if c.Kind.HasRoot() || c.Kind == ccl.Send {
		c.Root = s.IntN(s.ranks)
	}
	if s.OneIn(3) {
		c.SendOffset = s.IntN(4)
		c.RecvOffset = s.IntN(4)
	}
	return c
}

// NewID returns an ID that the sampler has not given before. The first is 1.
func (s *Sampler) NewID() int {
	s.lastID++
	return s.lastID
}

// IntN draws a number from 0 to n-1.
func (s *Sampler) IntN(n int) int { return s.random.IntN(n) }

// OneIn draws true one time in n.
func (s *Sampler) OneIn(n int) bool { return s.IntN(n) == 0 }
