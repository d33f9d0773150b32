package oracle

// floatProduct gives every rank a sign, and a few contributors a factor from 1/2 to 2, so that no partial product leaves
// the normal range. Unless it is inexact, only two factors have a fraction, and their digits together fit the dtype.
type floatProduct struct {
	format       *Format
	contributors int
	inexact      bool
	// bound is set only if the product is inexact.
	bound errorBound
}

func newFloatProduct(f *Format, ranks int, inexact bool) recipe {
	const mostFactors = 8 // 2^8 is e4m3's largest power
	p := &floatProduct{format: f, contributors: min(ranks, mostFactors), inexact: inexact}
	if inexact {
		p.contributors = mostContributors(p.contributors, func(contributors int) bool {
			return boundOf(f, contributors-1, 1).relative <= maxRelativeError
		})
		p.bound = boundOf(f, p.contributors-1, 1)
		p.bound.relative += float64(p.contributors) * 0x1p-53 // result's own products round too
	}
	return p
}

// factor returns the magnitude of the input at a position.
func (p *floatProduct) factor(c column, position int) float64 {
	if position >= p.contributors {
		return 1
	}
	random := Mix(c.term(position), 0)
	fractionBits := p.format.digits - 1
	if !p.inexact {
		if position >= 2 {
			return 0.5 + 1.5*float64(random&1) // 1/2 or 2
		}
		fractionBits = (fractionBits - position) / 2
	}
	fraction := 1 + Below(1<<fractionBits, random)
	return 1 + scaleByPowerOfTwo(float64(fraction), -fractionBits)
}

// sign returns the product of the signs of the ranks from one to just before another. It telescopes.
func (*floatProduct) sign(c column, from, to int) float64 {
	return 1 - float64((c.term(from)^c.term(to))&2)
}

func (p *floatProduct) input(c column, rank int) uint64 {
	factor := p.factor(c, c.position(rank, p.contributors))
	return p.format.round(p.sign(c, rank, rank+1)*factor, toNearest)
}

func (p *floatProduct) result(c column) Interval {
	want := p.sign(c, 0, c.ranks)
	for position := range p.contributors {
		want *= p.factor(c, position)
	}
	if p.inexact {
		return p.bound.around(p.format, want)
	}
	return exactly(p.format.round(want, toNearest))
}
