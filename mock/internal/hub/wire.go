package hub

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/allcheck/allcheck/harness/ccl"
)

// On a socket, everything is a little-endian 64-bit word, or text behind its length.
//
//	request: op, 4 arguments, thread, number of calls, site; then each call
//	call:    kind, comm, stream, send (buffer, offset, size), recv (the same), count, dtype, op, root, peer, site
//	reply:   status, 2 values, message
const (
	maxText  = 64 << 10
	maxCalls = 1 << 20
)

func appendWords(data []byte, words ...int64) []byte {
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, uint64(word))
	}
	return data
}

func appendText(data []byte, text string) []byte {
	text = text[:min(len(text), maxText)]
	return append(appendWords(data, int64(len(text))), text...)
}

func appendRequest(data []byte, r Request) []byte {
	data = appendText(appendWords(data, int64(r.Op), r.Args[0], r.Args[1], r.Args[2], r.Args[3], r.Thread, int64(len(r.Calls))), r.Site)
	for _, c := range r.Calls {
		data = appendWords(data, int64(c.Kind), int64(c.Comm.Handle), int64(c.Stream.Handle))
		for _, buffer := range [...]ccl.Buffer{c.Send, c.Recv} {
			data = appendWords(data, int64(buffer.Handle), int64(buffer.Offset), int64(buffer.Size))
		}
		data = appendText(appendWords(data, int64(c.Count), int64(c.DType), int64(c.Op), int64(c.Root), int64(c.Peer)), c.Site)
	}
	return data
}

func appendReply(data []byte, r reply) []byte {
	message := ""
	if r.err != nil {
		message = r.err.Error()
	}
	return appendText(appendWords(data, int64(statusOf(r.err)), r.values[0], r.values[1]), message)
}

// decoder remembers its first error, after which it yields zeros.
type decoder struct {
	source  io.Reader
	scratch [8]byte
	err     error
}

func (d *decoder) word() int64 {
	if d.err == nil {
		_, d.err = io.ReadFull(d.source, d.scratch[:])
	}
	if d.err != nil {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(d.scratch[:]))
}

func (d *decoder) length(limit int64) int {
	n := d.word()
	if n < 0 || n > limit {
		d.err = fmt.Errorf("%w: a length of %d is past the limit of %d", errProtocol, n, limit)
		return 0
	}
	return int(n)
}

// enum keeps a value that is out of range out of range.
func (d *decoder) enum() uint8 { return uint8(min(uint64(d.word()), 255)) }

func (d *decoder) text() string {
	text := make([]byte, d.length(maxText))
	if d.err == nil {
		_, d.err = io.ReadFull(d.source, text)
	}
	return string(text)
}

func (d *decoder) buffer() ccl.Buffer {
	return ccl.Buffer{Handle: uint64(d.word()), Offset: int(d.word()), Size: int(d.word())}
}

func (d *decoder) request() Request {
	r := Request{Op: Op(d.enum()), Args: [4]int64{d.word(), d.word(), d.word(), d.word()}, Thread: d.word()}
	calls := d.length(maxCalls)
	r.Site = d.text()
	for ; calls > 0 && d.err == nil; calls-- {
		r.Calls = append(r.Calls, Call{Call: ccl.Call{
			Kind: ccl.Kind(d.enum()), Comm: ccl.Comm{Handle: uint64(d.word())}, Stream: ccl.Stream{Handle: uint64(d.word())},
			Send: d.buffer(), Recv: d.buffer(), Count: int(d.word()),
			DType: ccl.DType(d.enum()), Op: ccl.Op(d.enum()), Root: int(d.word()), Peer: int(d.word()),
		}, Site: d.text()})
	}
	return r
}

func (d *decoder) reply() reply {
	status, values := d.enum(), Values{d.word(), d.word()}
	return reply{values: values, err: errorOf(uint32(status), d.text())}
}
