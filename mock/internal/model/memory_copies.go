package model

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// plainBytes is memory that no allocator gave, or that is another buffer's to release.
type plainBytes []byte

func (b plainBytes) Bytes() []byte { return b }
func (plainBytes) Release()        {}

// enqueueStagedCopy issues a copy whose source is a buffer of its own, which nothing else can name.
func (c *client) enqueueStagedCopy(request wire.StagedCopy, site string) error {
	data := make([]byte, 0, 8*len(request.Data))
	for _, word := range request.Data {
		data = appendLowBytes(data, uint64(word.Bits), 8)
	}
	if request.Size <= 0 || request.Size > len(data) {
		return wire.ErrBadRequest
	}
	next := &call{Call: ccl.Call{Kind: ccl.Copy, Count: request.Size}, site: site}
	act := action{call: next}
	var err error
	next.stream, err = find[*stream](c, request.Stream, "stream", act)
	if err != nil {
		return err
	}
	target := request.Target
	target.Size = request.Size
	next.recv, err = c.checkOperand(next, target, request.Size, writing, "buffer")
	if err != nil {
		return err
	}
	staging := &allocation{owner: c, size: request.Size, site: site, memory: plainBytes(data)}
	next.send = operand{allocation: staging, access: access{end: request.Size, mode: reading}}
	group := []*call{next}
	if err := c.checkRaces(group); err != nil {
		return err
	}
	c.model.issue(group)
	return nil
}

// instantTask only has a place in its stream. It is the task's name.
type instantTask string

func (t instantTask) name() string { return string(t) }
func (instantTask) start(c *call)  { c.finish(nil) }

// enqueuePrefetch issues a task that races with nothing, since managed memory stays coherent while it moves.
func (c *client) enqueuePrefetch(request wire.Prefetch, site string) error {
	act := action{name: "prefetch", site: site}
	s, err := find[*stream](c, request.Stream, "stream", act)
	if err != nil {
		return err
	}
	if _, err := c.locate(request.Target, "buffer", act); err != nil {
		return err
	}
	s.issueTask(instantTask("prefetch"), site)
	return nil
}

// patternOf returns the bytes that a fill repeats.
func patternOf(request wire.Fill) []byte {
	if request.PatternSize != 2 && request.PatternSize != 4 {
		return []byte{request.Value}
	}
	return appendLowBytes(nil, uint64(request.Pattern), request.PatternSize)
}

// appendLowBytes appends so many bytes of the integer, lowest first.
func appendLowBytes(data []byte, bits uint64, count int) []byte {
	for i := range count {
		data = append(data, byte(bits>>(8*i)))
	}
	return data
}

// repeat fills the data with the pattern, which must not be empty.
func repeat(data, pattern []byte) {
	for done := copy(data, pattern); done < len(data); done *= 2 {
		copy(data[done:], data[:done])
	}
}
