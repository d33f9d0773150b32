package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Decoder reads frames from one side of a connection. It reads ahead, so the bytes of a [Write] or a [Read] must be read
// through it too. It is not safe for concurrent use.
//
// What it returns shares no memory with it. An error is [io.EOF] if the source ended between frames, [ErrBadFrame] if it
// ended within one or sent anything but a frame, and otherwise the source's own. After an error the decoder is of no more use.
type Decoder struct {
	source *bufio.Reader
	fields fieldReader
}

// readAhead is enough for one read to take the quiet calls that a client writes together.
const readAhead = 16 << 10

// NewDecoder returns a decoder of the frames that come from source.
func NewDecoder(source io.Reader) *Decoder {
	return &Decoder{source: bufio.NewReaderSize(source, readAhead)}
}

// Read reads the raw bytes that follow a frame.
func (d *Decoder) Read(data []byte) (int, error) { return d.source.Read(data) }

// Buffered returns how many bytes have been read ahead.
func (d *Decoder) Buffered() int { return d.source.Buffered() }

// Request reads a request's frame. Unless it has a string that is new to the decoder, it allocates only the request and its slices.
func (d *Decoder) Request() (Envelope, error) {
	if err := d.nextFrame(); err != nil {
		return Envelope{}, err
	}
	fields := &d.fields
	var envelope Envelope
	kind := readEnum(fields, "the op", lastOp)
	envelope.Thread = readWord[int64](fields, "the thread")
	envelope.Site = fields.text("the site")
	envelope.Request = readRequest(fields, kind)
	if err := fields.finish(); err != nil {
		return Envelope{}, err
	}
	return envelope, nil
}

// Reply reads a reply's frame. For a success it allocates nothing.
func (d *Decoder) Reply() (Reply, error) {
	if err := d.nextFrame(); err != nil {
		return Reply{}, err
	}
	fields := &d.fields
	status := readEnum(fields, "the status", lastStatus)
	result := readResult(fields)
	message := fields.text("the message")
	if err := fields.finish(); err != nil {
		return Reply{}, err
	}
	return Reply{Result: result, Err: errorOf(status, message)}, nil
}

// nextFrame points d.fields at the contents of the next frame, which last until the next read of the source.
func (d *Decoder) nextFrame() error {
	head, err := d.take(wordSize)
	if errors.Is(err, io.EOF) && len(head) > 0 {
		return fmt.Errorf("%w: the connection ended within a frame's size", ErrBadFrame)
	}
	if err != nil {
		return err
	}
	size := binary.LittleEndian.Uint64(head)
	if size > MaxFrame {
		return fmt.Errorf("%w: its size is %d bytes, and the limit is %d", ErrBadFrame, size, MaxFrame)
	}
	contents, err := d.take(int(size))
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: the connection ended after %d of its %d bytes", ErrBadFrame, len(contents), size)
	}
	d.fields.rest = contents
	return err
}

// take consumes size bytes, or as many as come before an error.
func (d *Decoder) take(size int) ([]byte, error) {
	if size > d.source.Size() {
		// The buffer grows as the bytes arrive, so a false size claims no memory.
		var large bytes.Buffer
		_, err := io.CopyN(&large, d.source, int64(size))
		return large.Bytes(), err
	}
	data, err := d.source.Peek(size)
	_, _ = d.source.Discard(len(data)) // they are buffered, so it cannot fail
	return data, err
}

// maxKnownTexts bounds the strings that a decoder keeps for reuse.
const maxKnownTexts = 256

// fieldReader takes the fields of one frame apart. After the first error it yields zeros, and finish returns that error.
type fieldReader struct {
	rest []byte
	err  error
	// known holds recent strings. A program makes its calls from few sites, which are thus allocated once.
	known map[string]string
}

func (r *fieldReader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%w: %s", ErrBadFrame, fmt.Sprintf(format, args...))
	}
	r.rest = nil
}

// finish returns an error unless the frame held exactly the fields that were read.
func (r *fieldReader) finish() error {
	if len(r.rest) > 0 {
		r.fail("%d bytes follow its last field", len(r.rest))
	}
	return r.err
}

func (r *fieldReader) word(field string) int64 {
	if len(r.rest) < wordSize {
		r.fail("it ends before %s", field)
		return 0
	}
	word := binary.LittleEndian.Uint64(r.rest)
	r.rest = r.rest[wordSize:]
	return int64(word)
}

// readWord reads an integer, which must fit its type.
func readWord[T integer](r *fieldReader, field string) T {
	word := r.word(field)
	if int64(T(word)) != word {
		r.fail("%s is %d, which is out of its range", field, word)
		return 0
	}
	return T(word)
}

// readEnum reads an integer from 0 to last.
func readEnum[T integer](r *fieldReader, field string, last T) T {
	word := r.word(field)
	if word < 0 || word > int64(last) {
		r.fail("%s is %d, and must be from 0 to %d", field, word, int64(last))
		return 0
	}
	return T(word)
}

func (r *fieldReader) bool(field string) bool { return readEnum(r, field, 1) == 1 }

// length reads the length of a string or a slice, whose items take at least itemSize bytes each.
func (r *fieldReader) length(field string, limit, itemSize int) int {
	length := r.word(field)
	switch {
	case length < 0 || length > int64(limit):
		r.fail("%s has a length of %d, and the limit is %d", field, length, limit)
		return 0
	case length*int64(itemSize) > int64(len(r.rest)):
		r.fail("%s has a length of %d, and only %d bytes are left", field, length, len(r.rest))
		return 0
	}
	return int(length)
}

func (r *fieldReader) text(field string) string {
	length := r.length(field, MaxText, 1)
	if length == 0 {
		return ""
	}
	raw := r.rest[:length]
	r.rest = r.rest[length:]
	if text, ok := r.known[string(raw)]; ok {
		return text
	}
	if r.known == nil || len(r.known) == maxKnownTexts {
		r.known = map[string]string{}
	}
	text := string(raw)
	r.known[text] = text
	return text
}

// readSlice reads a slice whose items take at least itemSize bytes each. An empty one is nil.
func readSlice[T any](r *fieldReader, field string, itemSize int, readItem func(*fieldReader) T) []T {
	length := r.length(field, MaxItems, itemSize)
	if length == 0 {
		return nil
	}
	items := make([]T, length)
	for i := range items {
		items[i] = readItem(r)
	}
	return items
}
