package ccl

import (
	"fmt"
	"math"
)

// Validate returns an [ErrInvalidArgument] if c is wrong whatever the other
// ranks do: a value out of range, a short buffer, or buffers that overlap
// other than in NCCL's in-place form. It cannot tell whether a handle is live.
func (c Call) Validate() error {
	if mistake := c.mistake(); mistake != "" {
		return Errorf(ErrInvalidArgument, "%s: %s", c, mistake)
	}
	return nil
}

// mistake says what is wrong with the call, or is "" if nothing is.
func (c Call) mistake() string {
	switch {
	case int(c.Kind) >= len(kindNames):
		return "no such kind of call"
	case c.Kind != Copy && c.Comm.Size < 1:
		return "no communicator"
	case c.Kind.HasRoot() && (c.Root < 0 || c.Root >= c.Comm.Size):
		return fmt.Sprintf("the root is not one of the %d ranks", c.Comm.Size)
	case c.Kind.HasPeer() && (c.Peer < 0 || c.Peer >= c.Comm.Size):
		return fmt.Sprintf("the peer is not one of the %d ranks", c.Comm.Size)
	case c.DType.Size() == 0:
		return "no such dtype"
	case c.Kind.Reduces() && int(c.Op) >= len(opNames):
		return "no such op"
	case c.Kind.Reduces() && c.PreMul != (PreMul{}) && c.Op != Sum:
		return "only a sum takes a scalar"
	case c.Count < 0 || c.Count > math.MaxInt/c.DType.Size()/max(c.Comm.Size, 1):
		return "the count is out of range"
	}
	send, recv := c.Bytes()
	switch {
	case c.Send.Size < send:
		return fmt.Sprintf("the send buffer is too short: %d bytes, want %d", c.Send.Size, send)
	case c.Recv.Size < recv:
		return fmt.Sprintf("the recv buffer is too short: %d bytes, want %d", c.Recv.Size, recv)
	case c.overlaps(send, recv) && !c.isInPlace():
		return "the send and recv buffers overlap, and not in the in-place form"
	}
	return ""
}

// overlaps reports whether the first send bytes of Send and the first recv bytes of Recv have any in common.
func (c Call) overlaps(send, recv int) bool {
	if c.Send.Handle != c.Recv.Handle || c.Send.Handle == 0 {
		return false
	}
	start := max(c.Send.Offset, c.Recv.Offset)
	end := min(c.Send.Offset+send, c.Recv.Offset+recv)
	return start < end
}

// isInPlace reports whether buffers in one allocation lie as NCCL's in-place form of the call has them.
func (c Call) isInPlace() bool {
	ownBlock := c.Comm.Rank * c.Count * c.DType.Size()
	switch c.Kind {
	case AllGather, Gather:
		return c.Send.Offset == c.Recv.Offset+ownBlock
	case ReduceScatter, Scatter:
		return c.Recv.Offset == c.Send.Offset+ownBlock
	case AllToAll:
		return false
	default:
		return c.Send.Offset == c.Recv.Offset
	}
}
