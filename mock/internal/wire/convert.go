package wire

import "github.com/allcheck/allcheck/harness/ccl"

// RangeOf returns the bytes that the buffer stands for.
func RangeOf(buffer ccl.Buffer) Range {
	return Range{Buffer: buffer.Handle, Offset: buffer.Offset, Size: buffer.Size}
}

// ToCCL undoes [RangeOf], except for the buffer's location, which the hub knows for itself.
func (r Range) ToCCL() ccl.Buffer {
	return ccl.Buffer{Handle: r.Buffer, Offset: r.Offset, Size: r.Size}
}

// CallOf returns a call that was made at site, as it is sent.
func CallOf(call ccl.Call, site string) Call {
	return Call{
		Kind:   call.Kind,
		Comm:   call.Comm.Handle,
		Stream: call.Stream.Handle,
		Send:   RangeOf(call.Send),
		Recv:   RangeOf(call.Recv),
		Count:  call.Count,
		DType:  call.DType,
		Op:     call.Op,
		Root:   call.Root,
		Peer:   call.Peer,
		Site:   site,
	}
}

// With returns the call with the arguments of another. It keeps its site, and all that a [ccl.Call] has no field for.
func (c Call) With(arguments ccl.Call) Call {
	changed := CallOf(arguments, c.Site)
	changed.Scalar = c.Scalar
	changed.OneSided = c.OneSided
	changed.Config = c.Config
	changed.Words = c.Words
	return changed
}

// ToCCL undoes [CallOf], except for the communicator's rank and size and the buffers' locations, which the hub knows for itself.
func (c Call) ToCCL() ccl.Call {
	return ccl.Call{
		Kind:   c.Kind,
		Comm:   ccl.Comm{Handle: c.Comm},
		Stream: ccl.Stream{Handle: c.Stream},
		Send:   c.Send.ToCCL(),
		Recv:   c.Recv.ToCCL(),
		Count:  c.Count,
		DType:  c.DType,
		Op:     c.Op,
		Root:   c.Root,
		Peer:   c.Peer,
	}
}

// Payload returns how many raw bytes follow the request's frame, and how many follow its reply's if that is a success.
func Payload(request Request) (afterRequest, afterReply int) {
	switch request := request.(type) {
	case Write:
		if !request.Mapped {
			afterRequest = max(request.Target.Size, 0)
		}
	case Read:
		if !request.Mapped {
			afterReply = max(request.Source.Size, 0)
		}
	}
	return afterRequest, afterReply
}
