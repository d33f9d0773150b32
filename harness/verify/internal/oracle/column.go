package oracle

// A column is one element of every rank's input, and so one element of the result.
type column struct {
	seed uint64
	// turn grows by one from each column to the next. Where only some ranks can contribute to a column, it says which.
	turn  int
	ranks int
}

// A recipe makes columns. Neither method may cost more with more ranks.
type recipe interface {
	// input returns the rank's element. Bits above the format's width are ignored.
	input(c column, rank int) uint64
	// result returns what the reduction of all the ranks' elements may be.
	result(c column) Interval
}

// shared returns one of the random words that belong to the whole column, such as that which picks its scale.
func (c column) shared(i int) uint64 { return Mix(c.seed, -2-i) }

// term returns a member of the column's random sequence, from which the ranks' elements are made.
func (c column) term(i int) uint64 { return Mix(c.seed, i) }

// sign returns 1 or -1 for the whole column.
func (c column) sign() int64 { return int64(c.shared(1)&2) - 1 }

// position numbers the ranks from the column's first contributor on. A rank contributes if its position is below their number.
func (c column) position(rank, contributors int) int {
	stride := contributors
	if contributors == c.ranks {
		stride = 1
	}
	position := rank - c.turn*stride%c.ranks
	if position < 0 {
		position += c.ranks
	}
	return position
}
