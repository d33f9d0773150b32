package hostmem

// unasked is how much may be taken before the host is asked whether it has room.
const unasked = 64 << 20

// Budget keeps allocations within the host's memory. Its zero value is ready, and one goroutine may use it at a time.
//
// What has been taken may not have been touched yet, and so may not show as used. Hence a budget also notes
// the room that there was when it first asked, and keeps its total within that.
type Budget struct {
	// Shares is the number of equal parts of the room, of which this budget has one. 0 means 1.
	Shares int

	taken int
	// limit is this budget's share of the room, from the last time that it asked with little taken.
	limit int
}

// Take counts size bytes as used. If they do not fit, it counts nothing, and returns how many would and false.
func (b *Budget) Take(size int) (free int, ok bool) {
	if size > unasked-b.taken {
		if free := b.free(); size > free {
			return free, false
		}
	}
	b.taken += size
	return 0, true
}

// free asks the host how much more may be taken.
func (b *Budget) free() int {
	room := Room()
	if b.taken <= unasked {
		b.limit = room / max(b.Shares, 1)
	}
	return max(min(room, b.limit-b.taken), 0)
}

// Release undoes a [Budget.Take] that succeeded.
func (b *Budget) Release(size int) { b.taken -= size }
