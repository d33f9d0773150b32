package oracle

import "math/bits"

// extremum is the recipe for a max or a min of any dtype. The ranks take turns to win, by anything from one step
// to the whole range. It works in scores, which number the elements so that the highest score wins.
type extremum struct {
	format *Format
	isMin  bool
}

// topScore returns the highest score. Floats leave out zeros and subnormals, which are among the extreme values.
func (e *extremum) topScore() uint64 {
	f := e.format
	if f.isFloat() {
		return 2*(f.largest-f.smallestNormal()) + 1
	}
	return f.mask()
}

// element returns the one that has the score.
func (e *extremum) element(score uint64) uint64 {
	f := e.format
	if e.isMin {
		score = e.topScore() - score
	}
	if !f.isFloat() {
		return f.order(score)
	}
	negatives := e.topScore()/2 + 1
	if score < negatives {
		return f.topBit() | (f.largest - score)
	}
	return f.smallestNormal() + score - negatives
}

// winningScore is never 0, so that the other ranks have a score to lose with.
func (e *extremum) winningScore(c column) uint64 { return 1 + Below(e.topScore(), c.shared(0)) }

func (e *extremum) input(c column, rank int) uint64 {
	score := e.winningScore(c)
	if c.position(rank, 1) == 0 {
		return e.element(score)
	}
	margin := Below(score, c.term(rank))
	// Half of the losers come close, by a margin of any magnitude.
	if closeness := Mix(c.term(rank), 0); closeness&1 == 1 {
		margin >>= Below(uint64(bits.Len64(score)), closeness)
	}
	return e.element(score - 1 - margin)
}

func (e *extremum) result(c column) Interval { return exactly(e.element(e.winningScore(c))) }
