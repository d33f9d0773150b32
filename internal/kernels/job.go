package kernels

import (
	"encoding/binary"
	"math"
)

const (
	// JobRoom is the most bytes that a job has.
	JobRoom = 2 << 20
	// jobReach is the most of a buffer that one job covers, so that no launch is long.
	jobReach = 2 << 30

	// These are the sizes in c/job.h.
	headerBytes = 48
	pieceBytes  = 64
	digestBytes = 8
	tableSlack  = 2 * BufferAlignment
)

var le = binary.LittleEndian

// Job is the work of one launch: pieces of one buffer, in order. Its zero value is empty.
type Job struct {
	// pieces and tables are as the kernels read them, and so is encoded, the whole job.
	pieces, tables, encoded []byte
	// placed says where in tables each content with segments is.
	placed map[*Content]tableOffsets
	// covered counts the bytes of the pieces, which lie between start and end.
	covered, start, end int
	items, digests      int
}

// tableOffsets are equal if there are no widths.
type tableOffsets struct{ table, widths int }

// Reset empties the job, and keeps its memory.
func (j *Job) Reset() {
	clear(j.placed)
	*j = Job{pieces: j.pieces[:0], tables: j.tables[:0], encoded: j.encoded[:0], placed: j.placed}
}

// IsEmpty reports whether the job has no piece.
func (j *Job) IsEmpty() bool { return j.covered == 0 }

// Covered returns how many bytes of the buffer the pieces have.
func (j *Job) Covered() int { return j.covered }

// Start returns the offset in the buffer of the first piece.
func (j *Job) Start() int { return j.start }

// End returns the size that the buffer must have.
func (j *Job) End() int { return j.end }

// Blocks returns how many blocks to launch on a GPU with so many multiprocessors: no more than run at once, or have work.
func (j *Job) Blocks(multiprocessors int) int {
	return min((j.items+blockWarps-1)/blockWarps, multiprocessors*residentBlocks)
}

// Suits reports whether the kernels can take the content: its segments, if any, are neither very short nor too long for a job.
func Suits(content *Content) bool {
	isInRange := content.Period*content.ElementBytes >= minSegmentBytes && 2*len(content.Table) <= JobRoom/2
	return content.Period == 0 || isInRange
}

// Add adds as much of the start of the piece as there is room for, and returns the offset in the buffer at which that ends.
// An empty job takes at least one element. The piece must come after all so far, and have a content that [Suits] the kernels.
func (j *Job) Add(p Piece) (end int) {
	if len(j.tables) == 0 {
		j.tables = append(j.tables, make([]byte, tableSlack)...)
	}
	// Any whole number of vectors is one of elements.
	most := min(jobReach-j.covered, j.mostFrom(p.Content)) &^ (BufferAlignment - 1)
	p.End = min(p.End, p.Start+max(most, 0))
	if p.End <= p.Start {
		return p.Start
	}
	tables := j.placeTables(p)
	if p.Content.Period == 0 {
		p.Position = 0
	}
	j.appendPiece(p, tables)
	if j.IsEmpty() {
		j.start = p.Start
	}
	j.covered += p.End - p.Start
	j.items += p.items()
	j.end = p.End
	return p.End
}

// mostFrom returns how many bytes of the content one more piece may have, for the room that its tables need.
func (j *Job) mostFrom(content *Content) int {
	const padding = 3 * BufferAlignment // after the digests, and after each of two tables
	room := JobRoom - j.tablesAt() - len(j.tables) - tableSlack - pieceBytes - digestBytes - padding
	_, isPlaced := j.placed[content]
	switch {
	case content.Period == 0 && content.Widths != nil:
		return room / 2
	case content.Period == 0:
		return room
	case isPlaced && room >= 0, room >= len(content.Table)+len(content.Widths):
		return math.MaxInt
	default:
		return 0
	}
}

// placeTables adds the tables that the piece needs, unless the job has them. Of a content with no segments it adds only the piece's part.
func (j *Job) placeTables(p Piece) tableOffsets {
	content := p.Content
	if content.Period == 0 {
		return j.appendTables(content, p.Position, p.Position+p.End-p.Start)
	}
	offsets, isPlaced := j.placed[content]
	if isPlaced {
		return offsets
	}
	if j.placed == nil {
		j.placed = map[*Content]tableOffsets{}
	}
	j.placed[content] = j.appendTables(content, 0, len(content.Table))
	return j.placed[content]
}

func (j *Job) appendTables(content *Content, start, end int) tableOffsets {
	offsets := tableOffsets{table: len(j.tables), widths: len(j.tables)}
	j.tables = padded(append(j.tables, content.Table[start:end]...))
	if content.Widths != nil {
		offsets.widths = len(j.tables)
		j.tables = padded(append(j.tables, content.Widths[start:end]...))
	}
	return offsets
}

// appendPiece writes a struct piece.
func (j *Job) appendPiece(p Piece, tables tableOffsets) {
	digestAt := 0
	if p.HasDigest {
		digestAt = j.answerBytes()
		j.digests++
	}
	for _, field := range [...]uint64{uint64(p.Start), uint64(p.End), uint64(p.Position), p.Content.Seed, uint64(p.DigestOrigin)} {
		j.pieces = le.AppendUint64(j.pieces, field)
	}
	for _, field := range [...]int{j.items, tables.table, tables.widths, p.Content.Period, digestAt} {
		j.pieces = le.AppendUint32(j.pieces, uint32(field))
	}
	j.pieces = append(j.pieces, byte(p.Content.ElementBytes), flag(p.Content.Widths != nil), flag(p.Content.IsFloat), 0)
}

func (j *Job) answerBytes() int { return headerBytes + j.digests*digestBytes }
func (j *Job) piecesAt() int    { return aligned(j.answerBytes()) }
func (j *Job) tablesAt() int    { return j.piecesAt() + len(j.pieces) }

// Encode returns the job as the kernels read it, with a blank answer. The bytes last until the job is next used.
func (j *Job) Encode() []byte {
	size := j.tablesAt() + len(j.tables) + tableSlack
	encoded := j.encoded[:0]
	for _, field := range [...]uint64{0, 0, math.MaxUint64} {
		encoded = le.AppendUint64(encoded, field)
	}
	for _, field := range [...]int{len(j.pieces) / pieceBytes, j.items, j.piecesAt(), j.tablesAt(), size, 0} {
		encoded = le.AppendUint32(encoded, uint32(field))
	}
	encoded = append(encoded, make([]byte, j.piecesAt()-headerBytes)...)
	encoded = append(encoded, j.pieces...)
	encoded = append(encoded, j.tables...)
	j.encoded = append(encoded, make([]byte, tableSlack)...)
	return j.encoded
}

// AnswerRoom returns where to put the start of the job as a check has left it. It follows [Job.Encode].
func (j *Job) AnswerRoom() []byte { return j.encoded[:j.answerBytes()] }

// Answer is what a check has found.
type Answer struct {
	// CheckedBytes is [Job.Covered], if the kernel has done all its work.
	CheckedBytes int
	// Wrong counts the wrong elements. If there are any, FirstWrong is the offset in the buffer of the first.
	Wrong, FirstWrong int
	// Digests has one for each piece that asked for it, in order.
	Digests []Digest
}

// Answer reads [Job.AnswerRoom].
func (j *Job) Answer() Answer {
	room := j.AnswerRoom()
	answer := Answer{CheckedBytes: int(le.Uint64(room)), Wrong: int(le.Uint64(room[8:])), FirstWrong: int(le.Uint64(room[16:]))}
	for at := headerBytes; at < len(room); at += digestBytes {
		answer.Digests = append(answer.Digests, Digest(le.Uint64(room[at:])))
	}
	return answer
}

func aligned(size int) int { return (size + BufferAlignment - 1) &^ (BufferAlignment - 1) }

func padded(bytes []byte) []byte {
	return append(bytes, make([]byte, aligned(len(bytes))-len(bytes))...)
}

func flag(isSet bool) byte {
	if isSet {
		return 1
	}
	return 0
}
