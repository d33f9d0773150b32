package oracle

// Layout is a [Tile] in the form from which a kernel can make any of its elements.
type Layout struct {
	// Table is the content itself, if Period is 0. Otherwise the content is a row of segments of Period elements.
	// Segment 0 starts Table, and segment i is the run of it from element Below(Period, Mix(Seed, i)).
	Table  []byte
	Period int
	Seed   uint64
	// Skip is how many bytes of the segments come before the tile's first element.
	Skip int
}

// Layout returns the tile's own table, which must not be changed. It serves until the tile's next [Tile.Compare].
func (t *Tile) Layout() Layout {
	if t.segments == nil {
		return Layout{Table: t.table}
	}
	return Layout{Table: t.table, Period: t.segments.period, Seed: ^t.segments.seed, Skip: t.first * t.format.Size()}
}

// Bounds returns nil if each element has one right value. Otherwise it returns two tables that are laid out as the tile's own.
// An element is right if its key, less its entry in the first, is at most its entry in the second. That subtraction wraps.
// An integer is its own key. A float's key is its bits, with the magnitude inverted if the sign is set.
func (t *Tile) Bounds() (leastKeys, widths []byte) {
	if t.low == nil {
		return nil, nil
	}
	size := t.format.Size()
	leastKeys, widths = make([]byte, len(t.low)), make([]byte, len(t.low))
	for at := 0; at < len(t.low); at += size {
		least, greatest := t.format.keys(Interval{Low: load(t.low[at:], size), High: load(t.high[at:], size)})
		store(leastKeys[at:], size, least)
		store(widths[at:], size, greatest-least)
	}
	return leastKeys, widths
}

// IsFloat reports whether the format is that of a float.
func (f *Format) IsFloat() bool { return f.isFloat() }

// keys returns those of the ends of the interval. The NaNs are one run of keys too: the positive ones, and then the negative ones.
func (f *Format) keys(interval Interval) (least, greatest uint64) {
	if f.IsNaN(interval.Low) {
		firstNaN := min(f.largest+2, f.nan())
		interval = Interval{Low: firstNaN, High: firstNaN | f.topBit()}
	}
	return f.key(interval.Low), f.key(interval.High)
}

func (f *Format) key(element uint64) uint64 {
	if f.isFloat() && element&f.topBit() != 0 {
		return element ^ (f.topBit() - 1)
	}
	return element
}
