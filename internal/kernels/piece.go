package kernels

// Content is what a stretch of memory of any length holds. Its tables are aligned to its elements.
type Content struct {
	// ElementBytes is 1, 2, 4 or 8.
	ElementBytes int
	// Table is the content itself, if Period is 0. Otherwise the content is a row of segments of Period elements,
	// and Table is the first of them twice over. Each later one is the run of Table that starts at a random element,
	// which Seed and its number give as in the oracle.
	Table  []byte
	Period int
	Seed   uint64
	// Widths, for a check only, lets an element have several values. It is as long as Table, which then holds keys.
	// An element is right if its key, less that in Table, is at most its width. That subtraction wraps.
	// An integer is its own key. A float's key is its bits, with the magnitude inverted if the sign is set.
	Widths  []byte
	IsFloat bool
}

// Piece is a range of a buffer, and what that holds. All its numbers count bytes.
// For a check, Start, End and Position are multiples of the size of an element.
type Piece struct {
	Start, End int
	// Content must not change while a job has it. Pieces that point at the same segments share their tables.
	Content *Content
	// Position is how much of the content comes before Start.
	Position int
	// HasDigest has a check give the piece's [Digest], as a part of a region that starts at DigestOrigin in the buffer.
	HasDigest    bool
	DigestOrigin int
}

// After returns what is left of the piece from that offset in the buffer on.
func (p Piece) After(offset int) Piece {
	p.Position += offset - p.Start
	p.Start = offset
	return p
}

// items returns how many items the kernels cut the piece into. It must not be empty.
func (p Piece) items() int { return (p.End-1)/itemBytes - p.Start/itemBytes + 1 }
