package verify

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

// guardSize is the least that lies on either side of a buffer, and what buffers are aligned to.
const guardSize = 512

// placedBatch is one rank's memory for a batch of steps: what the arena holds before them, and what it must hold after.
// Each buffer has a slot of its own between guards, unless its step says to use another's.
type placedBatch struct {
	placer
	calls         []*placedCall
	before, after image
	// wasInSwitch means that a switch may have made some of the calls.
	wasInSwitch bool
	// guest is the same batch for the second rank that this process holds, or nil.
	guest *placedBatch
}

// placer is what one rank's placing of any batch depends on.
type placer struct {
	// rank and ranks are those of the world.
	rank, ranks int
	seed        uint64
	// guards is what the whole arena would hold if it had no buffers.
	guards *oracle.Tile
	// hasSwitch means that some rank's library may reduce in a switch.
	hasSwitch bool
	round     dataRound
	// isGuest means that the rank is held by another's process.
	isGuest bool
}

// slotSize returns the room for a buffer of that size which starts offset bytes past an aligned address, guards included.
func slotSize(size, offset int) int {
	aligned := (size + offset + guardSize - 1) / guardSize * guardSize
	return guardSize + aligned + guardSize
}

// room returns enough memory for the batch on any rank.
func (p Program) room(ranks int) int {
	total := 0
	for _, s := range p {
		if s.Mode.has(DeviceScalar) {
			total += slotSize(s.DType.Size(), s.SendOffset*s.DType.Size())
		}
		send, recv := s.bufferSizes(ranks)
		if s.isInPlace() {
			total += slotSize(max(send, recv), s.SendOffset*s.DType.Size())
			continue
		}
		total += slotSize(send, s.SendOffset*s.DType.Size())
		total += slotSize(recv, s.RecvOffset*s.DType.Size())
	}
	return total
}

// place lays a batch out, or returns an [ErrNotChecked]. The defects are those of each step on this rank.
func (p placer) place(steps Program, defects []ccl.Defect) (*placedBatch, error) {
	own := p.newBatch(len(steps))
	// The result of a chained call depends on what every rank's memory holds by then.
	followed := []*placedBatch{own}
	if p.ranks <= maxChainedRanks && slices.ContainsFunc(steps, func(s Step) bool { return s.From != 0 }) {
		followed = own.withOtherRanks(len(steps))
	}
	for i := range steps {
		for _, b := range followed {
			if err := b.addCall(steps, i); err != nil {
				return nil, err
			}
		}
		own.calls[i].defect = defects[i]
		inputs := chainedInputs(followed, i)
		if len(followed) == 1 || !steps.mayFeed(i) {
			own.addContent(own.calls[i], inputs)
			continue
		}
		for _, b := range followed {
			b.addContent(b.calls[i], inputs)
		}
	}
	return own, nil
}

// newBatch returns an empty batch with room for so many calls.
func (p placer) newBatch(calls int) *placedBatch {
	const usualPieces = 8 // two buffers with two guards each, and a few more blocks
	return &placedBatch{
		placer: p,
		calls:  make([]*placedCall, 0, calls),
		before: make(image, 0, usualPieces*calls),
		after:  make(image, 0, usualPieces*calls),
	}
}

// withOtherRanks returns, by rank, this batch and an empty one for each other rank.
func (b *placedBatch) withOtherRanks(calls int) []*placedBatch {
	all := make([]*placedBatch, b.ranks)
	for rank := range all {
		if rank == b.rank {
			all[rank] = b
			continue
		}
		all[rank] = b.newBatch(calls)
		all[rank].rank = rank
	}
	return all
}

// addCall adds the call of the step with the index, and finds room for its buffers.
func (b *placedBatch) addCall(steps Program, index int) error {
	s := steps[index]
	source, target := b.linkedCalls(steps, index)
	member := s.membershipOf(b.rank, b.ranks)
	data, err := b.dataFor(s, member)
	if err != nil {
		return err
	}
	c := &placedCall{
		Step:            s,
		index:           index,
		replay:          b.round.replay,
		member:          member,
		isAbsent:        b.rank == absentRank && s.Mode.has(Shrunk|InOneProcess) && !b.isGuest,
		data:            data,
		call:            s.callAs(member),
		isChained:       source != nil,
		overwritesInput: target != nil,
	}
	if s.suitsSwitch() {
		c.switchReduction = c
	} else if source != nil {
		c.switchReduction = source.switchReduction
	}
	b.placeBuffers(c, source, target)
	b.calls = append(b.calls, c)
	return nil
}

// dataFor returns the step's data, which differs between the halves of a world.
func (p placer) dataFor(s Step, member membership) (*oracle.Data, error) {
	seed := oracle.Mix(oracle.Mix(p.seed, s.ID), member.color)
	firstSeed := seed
	if p.round.number > 0 {
		seed = oracle.Mix(seed, p.round.number)
	}
	switch {
	case s.Mode.has(HostScalar): // a graph keeps the one that it was captured with
		return oracle.NewPreMulSum(s.DType, member.size, seed, ^firstSeed), nil
	case s.Mode.has(DeviceScalar):
		return oracle.NewPreMulSum(s.DType, member.size, seed, ^seed), nil
	case !s.Kind.Reduces():
		return oracle.NewMoved(s.DType, oracle.Values(s.Values), member.size, seed), nil
	default:
		return oracle.New(s.DType, s.Op, oracle.Values(s.Values), member.size, seed)
	}
}

// placeBuffers sets the call's buffers. Its input is the source's output, and its output the target's input, unless they are nil.
func (b *placedBatch) placeBuffers(c, source, target *placedCall) {
	send, recv := &c.call.Send, &c.call.Recv
	send.Size, recv.Size = c.bufferSizes(c.member.size)
	if c.Mode.has(Uneven) {
		c.makeUneven()
	}
	if c.Mode.has(DeviceScalar) {
		c.scalarOffset = b.addSlot(c, c.DType.Size(), c.SendOffset)
	}

	if c.isInPlace() {
		var shared int
		if source != nil {
			shared = source.call.Recv.Offset
		} else {
			shared = b.addSlot(c, max(send.Size, recv.Size), c.SendOffset)
		}
		send.Offset = shared
		recv.Offset = shared
		// The smaller buffer is this rank's block of the larger.
		if send.Size < recv.Size {
			send.Offset += c.member.rank * send.Size
		} else if recv.Size < send.Size {
			recv.Offset += c.member.rank * recv.Size
		}
		return
	}

	if source != nil {
		send.Offset = source.call.Recv.Offset
	} else {
		send.Offset = b.addSlot(c, send.Size, c.SendOffset)
	}
	if target != nil {
		recv.Offset = target.call.Send.Offset
	} else {
		recv.Offset = b.addSlot(c, recv.Size, c.RecvOffset)
	}
}

// makeUneven gives a transfer this rank's own amounts. Its count is then that of what it receives.
func (c *placedCall) makeUneven() {
	sent := c.countFrom(c.member.rank)
	received := c.countFrom(c.sourceOf(0).rank)
	c.Count = received
	c.call.Count = received
	c.call.Send.Size = sent * c.DType.Size()
	c.call.Recv.Size = received * c.DType.Size()
}

// addSlot adds guards around room for a buffer that is misaligned by so many elements, and returns the buffer's offset.
// The room itself holds guard bytes until it gets content.
func (b *placedBatch) addSlot(c *placedCall, size, misalignment int) int {
	offset := misalignment * c.DType.Size()
	slotStart := b.before.size()
	slotEnd := slotStart + slotSize(size, offset)
	start := slotStart + guardSize + offset
	end := start + size
	before := &region{role: guardBefore, call: c, start: slotStart, size: start - slotStart}
	after := &region{role: guardAfter, call: c, start: end, size: slotEnd - end}
	b.keep(image{
		{start: slotStart, end: end, tile: b.guards, skip: slotStart, region: before},
		{start: end, end: slotEnd, tile: b.guards, skip: end, region: after},
	})
	return start
}

// keep gives memory content that it is to keep, unless a call's output replaces that.
func (b *placedBatch) keep(content image) {
	b.before.overlay(content)
	b.after.overlay(content)
}

// addContent lays out the call's input, poison in the rest of its output, and the result that must replace that.
// The inputs are those of [chainedInputs].
func (b *placedBatch) addContent(c *placedCall, inputs [][]byte) {
	send, recv := c.call.Send, c.call.Recv
	c.outputRegion = &region{
		role:        output,
		call:        c,
		start:       recv.Offset,
		size:        recv.Size,
		needsDigest: c.rounds() || b.hasSwitch && c.suitsSwitch(),
	}
	result := c.result(inputs)

	outputHoldsInput := c.overwritesInput || c.isInPlace() && recv.Size <= send.Size
	if !outputHoldsInput {
		b.keep(poisonFor(result, &region{role: unused, call: c, start: recv.Offset, size: recv.Size}))
	}
	if !c.isChained {
		content := c.data.Inputs(c.member.rank, 0, send.Size/c.DType.Size())
		b.keep(imageOf(&region{role: input, call: c, start: send.Offset, size: send.Size}, content))
	}
	if c.Mode.has(DeviceScalar) {
		scalar := oracle.TileOf(c.DType, c.data.Scalar(c.member.rank))
		b.keep(imageOf(&region{role: input, call: c, start: c.scalarOffset, size: c.DType.Size()}, scalar))
	}
	if c.receives() {
		c.output = result
		b.after.overlay(result)
	}
}

// result returns what the call's output holds on a rank that receives one. The inputs are those of [chainedInputs].
func (c *placedCall) result(inputs [][]byte) image {
	result := make(image, c.outputBlocks())
	for block := range result {
		start := c.outputOffset(block * c.Count)
		p := piece{start: start, end: start + c.blockSize(), region: c.outputRegion}
		if c.isChained {
			p.tile = c.chainedBlock(c.sourceOf(block), inputs)
		} else {
			p.tile = c.expectedBlock(c.sourceOf(block))
		}
		result[block] = p
	}
	return result
}

// poisonFor returns an image that differs from the result in every bit, and belongs to the region.
func poisonFor(result image, where *region) image {
	poison := slices.Clone(result)
	for i := range poison {
		poison[i].tile = poison[i].tile.Poison()
		poison[i].region = where
	}
	return poison
}
