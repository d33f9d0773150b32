package verify

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// guardSize is the least that lies on either side of a buffer, and what buffers are aligned to.
const guardSize = 512

// placed is a step as one rank makes it.
type placed struct {
	Step
	group group
	data  *Data
	// call has its buffers' offsets and sizes, but no handles yet.
	call           ccl.Call
	sendAt, recvAt int
	output         image
	// isChained is true if its input is an earlier step's output; isOnto, if its output replaces an input.
	isChained, isOnto bool
	// reduced is the call that suits a switch and whose result its output holds, if any: itself, or one that it is chained to.
	reduced *placed
	// defect is what the library is known to do to it on this rank.
	defect ccl.Defect
}

// source is where a block of a call's output comes from: whose input, or the reduction, and from which element.
type source struct{ rank, first int }

func (c *placed) source(block int) source {
	from := source{rank: c.call.Root}
	switch {
	case hasOutputBlocks(c.Kind):
		from.rank = block
	case c.Kind == ccl.Send:
		from.rank = (c.group.rank + c.group.size - c.call.Root) % c.group.size
	}
	if hasInputBlocks(c.Kind) {
		from.first = c.group.rank * c.Count
	}
	return from
}

func (c *placed) inputBlocks() int  { return c.call.Send.Size / max(c.Count*c.DType.Size(), 1) }
func (c *placed) outputBlocks() int { return c.call.Recv.Size / max(c.Count*c.DType.Size(), 1) }

func (c *placed) receives() bool {
	if c.defect.Refused {
		return false
	}
	return c.Kind != ccl.Reduce && c.Kind != ccl.Gather || c.group.rank == c.call.Root
}

// layout is one rank's memory for a batch of steps: what it holds before them, and what it must hold after.
type layout struct {
	rank, ranks   int
	guards        *tile
	before, after image
	calls         []*placed
	// inSwitch means that a switch has made some of the calls.
	inSwitch bool
}

func slotSize(size, offset int) int {
	return (size+offset+guardSize-1)/guardSize*guardSize + 2*guardSize
}

// room is enough memory for the batch on any rank.
func (p Program) room(ranks int) (total int) {
	for _, s := range p {
		send, recv := s.sizes(ranks)
		if s.isInPlace() {
			total += slotSize(max(send, recv), s.SendOffset*s.DType.Size())
		} else {
			total += slotSize(send, s.SendOffset*s.DType.Size()) + slotSize(recv, s.RecvOffset*s.DType.Size())
		}
	}
	return total
}

// slot adds guards, and returns the offset of the buffer between them.
func (l *layout) slot(c *placed, size, offset int) int {
	start := l.before.size()
	at := start + guardSize + offset*c.DType.Size()
	end := start + slotSize(size, at-start-guardSize)
	l.set(image{
		{start, at + size, l.guards, start, &region{guardBefore, c, start, at - start}},
		{at + size, end, l.guards, at + size, &region{guardAfter, c, at + size, end - at - size}},
	})
	return at
}

// set gives memory content that it is to keep, unless a call's output replaces that.
func (l *layout) set(content image) {
	l.before, l.after = l.before.with(content), l.after.with(content)
}

// place finds room for the step, and fills its input. Its source and target, if any, are calls that it may use the buffers of.
func (l *layout) place(s Step, seed uint64, source, target *placed) (c *placed, err error) {
	g := s.Comm.groupOf(l.rank, l.ranks)
	c = &placed{Step: s, group: g, isChained: source != nil, isOnto: target != nil}
	if s.suitsSwitch() {
		c.reduced = c
	} else if source != nil {
		c.reduced = source.reduced
	}
	if seed = mix(mix(seed, s.ID), g.color); !s.Kind.Reduces() {
		c.data = newMoved(s.DType, s.Values, g.size, seed)
	} else if c.data, err = NewData(s.DType, s.Op, s.Values, g.size, seed); err != nil {
		return nil, err
	}
	send, recv := s.sizes(g.size)
	switch ownBlock := g.rank * min(send, recv); {
	case source != nil:
		c.sendAt, c.recvAt = source.recvAt, source.recvAt
	case !s.isInPlace():
		c.sendAt = l.slot(c, send, s.SendOffset)
	case send < recv:
		c.recvAt = l.slot(c, recv, s.SendOffset)
		c.sendAt = c.recvAt + ownBlock
	default:
		c.sendAt = l.slot(c, send, s.SendOffset)
		if c.recvAt = c.sendAt; recv < send {
			c.recvAt += ownBlock
		}
	}
	if target != nil {
		c.recvAt = target.sendAt
	} else if !s.isInPlace() {
		c.recvAt = l.slot(c, recv, s.RecvOffset)
	}
	c.call = ccl.Call{
		Kind: s.Kind, DType: s.DType, Op: s.Op, Count: s.Count, Root: s.Root % g.size, Comm: ccl.Comm{Rank: g.rank, Size: g.size},
		Send: ccl.Buffer{Offset: c.sendAt, Size: send}, Recv: ccl.Buffer{Offset: c.recvAt, Size: recv},
	}
	l.calls = append(l.calls, c)
	return c, nil
}

// expect lays out the call's output, each block of which blockOf gives, over poison and the call's own input.
func (l *layout) expect(c *placed, blockOf func(source) *tile) {
	size, written := c.Count*c.DType.Size(), &region{output, c, c.recvAt, c.call.Recv.Size}
	var result, poison image
	notWritten := &region{unused, c, c.recvAt, c.call.Recv.Size}
	for block := range c.outputBlocks() {
		content, start := blockOf(c.source(block)), c.recvAt+block*size
		result = append(result, piece{start, start + size, content, 0, written})
		poison = append(poison, piece{start, start + size, content.poison(), 0, notWritten})
	}
	if !c.isOnto && (!c.isInPlace() || c.outputBlocks() > c.inputBlocks()) {
		l.set(poison)
	}
	if size := c.call.Send.Size; !c.isChained {
		l.set(image{{c.sendAt, c.sendAt + size, c.data.inputs(c.group.rank, 0, size/c.DType.Size()), 0, &region{input, c, c.sendAt, size}}})
	}
	if c.receives() {
		c.output, l.after = result, l.after.with(result)
	}
}

func (c *placed) oracle(from source) *tile {
	if c.Kind.Reduces() {
		return c.data.results(from.first, c.Count)
	}
	return c.data.inputs(from.rank, from.first, c.Count)
}

// layOut returns a rank's layout of a batch, or an [ErrNotChecked]. The defects are those of each step on that rank.
func layOut(batch Program, defects []ccl.Defect, rank, ranks int, seed uint64, guards *tile) (*layout, error) {
	own := &layout{rank: rank, ranks: ranks, guards: guards}
	layouts := []*layout{own}
	if ranks <= maxModelled && slices.ContainsFunc(batch, func(s Step) bool { return s.From != 0 }) {
		layouts = make([]*layout, ranks)
		for other := range layouts {
			layouts[other] = &layout{rank: other, ranks: ranks, guards: guards}
		}
		own = layouts[rank]
	}
	for i, s := range batch {
		for _, l := range layouts {
			source, target := l.links(batch, i)
			if _, err := l.place(s, seed, source, target); err != nil {
				return nil, err
			}
		}
		own.calls[i].defect = defects[i]
		inputs := chainedInputs(layouts, i)
		for _, l := range layouts {
			if c := l.calls[i]; c.isChained {
				l.expect(c, func(from source) *tile { return c.model(inputs, from) })
			} else {
				l.expect(c, c.oracle)
			}
		}
	}
	return own, nil
}
