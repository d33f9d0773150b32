package verify

import (
	"github.com/allcheck/allcheck/harness/ccl"
)

// CustomGuards is the most memory that a [Custom] call takes besides its two buffers and their offsets.
const CustomGuards = 6 * guardSize

// Custom is a call that the caller makes in a way of its own, such as an all-gather from sends and recvs.
type Custom struct {
	// Step says what the result must be. It is on the rank's own communicator, and of its modes only [HostScalar] counts.
	Step Step
	// Sends and Receives, unless they are nil, make an all-to-all uneven. They count the elements for each rank, and from each.
	Sends, Receives []int
	// Memory has room for both buffers, their offsets and [CustomGuards].
	Memory ccl.Buffer
	// Make makes the call, and waits for it. The scalar is this rank's, or nil if the step has none.
	Make func(send, recv ccl.Buffer, scalar []byte) error
}

// RunCustom fills the memory, has the call made, and counts the elements that are then wrong. Every rank must call it.
// Its errors are those of [Runner.Run]. It makes no allowance for a known defect.
func (r *Runner) RunCustom(custom Custom) (wrong int, err error) {
	batch, err := r.placeCustom(custom)
	if err != nil {
		return 0, err
	}
	if err := custom.Memory.Holds(batch.before.size()); err != nil {
		return 0, batch.failed(err)
	}
	if err := r.memory.fill(custom.Memory, batch.before); err != nil {
		return 0, batch.failed(err)
	}
	c := batch.calls[0]
	var scalar []byte
	if c.Mode.has(HostScalar) {
		scalar = c.data.Scalar(c.member.rank)
	}
	send := custom.Memory.Slice(c.call.Send.Offset, c.call.Send.Size)
	recv := custom.Memory.Slice(c.call.Recv.Offset, c.call.Recv.Size)
	if err := custom.Make(send, recv, scalar); err != nil {
		return 0, batch.failed(err)
	}
	found, err := r.inspect(custom.Memory, batch.after)
	if err != nil {
		return 0, batch.failed(err)
	}
	return r.countWrong(batch, found)
}

// countWrong is [Runner.judge], and also counts the elements that it has not excused.
func (r *Runner) countWrong(batch *placedBatch, found inspection) (wrong int, err error) {
	if len(found.damage) == 0 { // any that the device has counted are unconfirmed
		wrong = found.wrong
	}
	err = r.judge(batch, found)
	for _, unexcused := range found.damage {
		wrong += unexcused.count
	}
	return wrong, err
}

func (r *Runner) placeCustom(custom Custom) (batch *placedBatch, err error) {
	s := custom.Step
	s.Comm = World
	s.Mode &= HostScalar
	if err := r.findSwitch(); err != nil {
		return nil, err
	}
	if custom.Sends != nil {
		return r.placer.placeUneven(s, custom.Sends, custom.Receives)
	}
	batch, err = r.placer.place(Program{s}, []ccl.Defect{{}})
	if err != nil {
		return nil, err
	}
	batch.wasInSwitch = r.placer.hasSwitch // a library that is being timed does not log each call
	return batch, nil
}

// placeUneven lays out an all-to-all whose blocks have those counts. Its own count is that of all that it receives.
func (p placer) placeUneven(s Step, sends, receives []int) (*placedBatch, error) {
	// Each receiver's block starts so many elements further into the sender's data. No rank then needs any counts but its own.
	const blocksApart = 4099
	s.InPlace = false
	s.Count = sum(receives)
	member := s.membershipOf(p.rank, p.ranks)
	data, err := p.dataFor(s, member)
	if err != nil {
		return nil, err
	}
	b := p.newBatch(1)
	c := &placedCall{Step: s, member: member, data: data, call: s.callAs(member)}
	b.calls = append(b.calls, c)
	size := s.DType.Size()
	send, recv := &c.call.Send, &c.call.Recv
	send.Size = sum(sends) * size
	send.Offset = b.addSlot(c, send.Size, s.SendOffset)
	recv.Size = s.Count * size
	recv.Offset = b.addSlot(c, recv.Size, s.RecvOffset)

	// blocks returns the image of a buffer, of which each block holds what one rank sends to another.
	blocks := func(where *region, counts []int, ends func(peer int) (from, to int)) image {
		var all image
		start := where.start
		for peer, count := range counts {
			if count == 0 {
				continue
			}
			from, to := ends(peer)
			all = append(all, piece{start: start, end: start + count*size, tile: data.Inputs(from, to*blocksApart, count), region: where})
			start += count * size
		}
		return all
	}
	inputRegion := &region{role: input, call: c, start: send.Offset, size: send.Size}
	b.keep(blocks(inputRegion, sends, func(peer int) (int, int) { return p.rank, peer }))
	c.outputRegion = &region{role: output, call: c, start: recv.Offset, size: recv.Size}
	c.output = blocks(c.outputRegion, receives, func(peer int) (int, int) { return peer, p.rank })
	b.keep(poisonFor(c.output, &region{role: unused, call: c, start: recv.Offset, size: recv.Size}))
	b.after.overlay(c.output)
	return b, nil
}

func sum(counts []int) int {
	total := 0
	for _, count := range counts {
		total += count
	}
	return total
}
