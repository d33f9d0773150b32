package hostmem

// unasked is how much may be taken before the host is asked whether it has room.
const unasked = 64 << 20

// Budget keeps allocations within the host's memory. What has been taken may not
// have been touched yet, and so not show as used: hence the room is noted beforehand.
type Budget struct {
	// Shares is the number of equal parts of the room, of which this budget has one. 0 means 1.
	Shares       int
	taken, limit int
}

// Take counts size bytes as used or, if they do not fit, returns how many would.
func (b *Budget) Take(size int) (free int, ok bool) {
	if size > unasked-b.taken {
		room := Room()
		if b.taken <= unasked {
			b.limit = room / max(b.Shares, 1)
		}
		if free = min(room, b.limit-b.taken); size > free {
			return max(free, 0), false
		}
	}
	b.taken += size
	return 0, true
}

// Release undoes a [Budget.Take].
func (b *Budget) Release(size int) { b.taken -= size }
