package oracle

// moved is the recipe for data that is not reduced: random bits, or special elements if it has any.
type moved struct {
	format   *Format
	specials []uint64
}

func (m *moved) input(c column, rank int) uint64 {
	if m.specials != nil {
		return pickSpecial(m.format, m.specials, c.term(rank))
	}
	return c.term(rank)
}

func (*moved) result(column) Interval { panic("oracle: data that is only moved has no reduction") }
