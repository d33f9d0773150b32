package hub

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// fromWire returns a request of the drop-in's as the hub's own.
func fromWire(envelope wire.Envelope) Request {
	r := Request{Thread: envelope.Thread, Site: envelope.Site}
	set := func(op Op, args ...int64) {
		r.Op = op
		copy(r.Args[:], args)
	}
	flag := func(on bool) int64 {
		if on {
			return 1
		}
		return 0
	}
	place := ""
	if r.Site != "" {
		place = ", at " + r.Site
	}
	switch q := envelope.Request.(type) {
	case wire.Hello:
		set(OpHello, q.Token, q.Host, int64(q.JobRank), flag(q.Supervised))
	case wire.ReportMisuse:
		set(OpReport, 0, int64(q.GPU))
		r.Site = q.Problem + place
	case wire.ReportUnsupported:
		set(OpReport, 1, int64(q.GPU))
		r.Site = "the mock does not support " + q.Feature + place
		if q.Advice != "" {
			r.Site += ": " + q.Advice
		}
	case wire.ReadSensor:
		set(OpSensor, int64(q.GPU), int64(q.Sensor), int64(q.Index))
	case wire.Alloc:
		set(OpAlloc, int64(q.Location), int64(q.Size), flag(q.Share))
	case wire.Free:
		set(OpFree, int64(q.Buffer), int64(q.Offset))
	case wire.Write:
		set(OpWrite, int64(q.Target.Buffer), int64(q.Target.Offset), int64(q.Target.Size), flag(q.Mapped))
	case wire.Read:
		set(OpRead, int64(q.Source.Buffer), int64(q.Source.Offset), int64(q.Source.Size), flag(q.Mapped))
	case wire.Fill:
		set(OpEnqueue)
		fill := ccl.Call{Kind: kindFill, Stream: ccl.Stream{Handle: q.Stream}, Recv: q.Target.ToCCL(), Count: q.Size, Root: int(q.Value)}
		r.Calls = []Call{{Call: fill, Site: r.Site}}
	case wire.NewStream:
		set(OpNewStream, int64(q.GPU), int64(q.Kind))
	case wire.SyncStream:
		set(OpSync, int64(q.Stream), int64(q.Mode))
	case wire.SyncDevice:
		set(OpSyncDevice, int64(q.GPU), int64(q.Mode))
	case wire.DestroyStream:
		set(OpDestroyStream, int64(q.Stream))
	case wire.ResetDevice:
		set(OpReset, int64(q.GPU))
	case wire.NewEvent:
		set(OpNewEvent, int64(q.GPU))
	case wire.RecordEvent:
		set(OpRecord, int64(q.Event), int64(q.Stream))
	case wire.WaitEvent:
		set(OpWaitEvent, int64(q.Event), int64(q.Stream))
	case wire.SyncEvent:
		set(OpSyncEvent, int64(q.Event), int64(q.Mode))
	case wire.DestroyEvent:
		set(OpDestroyEvent, int64(q.Event))
	case wire.ClaimHost:
		set(OpClaimHost, q.Hash)
	case wire.NewID:
		set(OpNewID)
	case wire.Connect:
		set(OpConnect, int64(q.ID), int64(q.Rank), int64(q.Size), int64(q.GPU))
	case wire.Split:
		set(OpSplit, int64(q.Comm), int64(q.Color), int64(q.Key))
	case wire.AwaitComm:
		set(OpAwaitComm, int64(q.Comm), int64(q.Mode))
	case wire.FinalizeComm:
		set(OpFinalize, int64(q.Comm), int64(q.Mode))
	case wire.DestroyComm:
		set(OpDestroy, int64(q.Comm), int64(q.Mode))
	case wire.AbortComm:
		set(OpAbort, int64(q.Comm))
	case wire.Enqueue:
		set(OpEnqueue, flag(q.MayBlock))
		for _, call := range q.Calls {
			r.Calls = append(r.Calls, Call{Call: call.ToCCL(), Site: call.Site})
		}
	case wire.Register:
		set(OpRegister, int64(q.Comm), int64(q.Memory.Buffer), int64(q.Memory.Offset), int64(q.Memory.Size))
	case wire.RegisterWindow:
		set(OpRegisterWindow, int64(q.Comm), int64(q.Memory.Buffer), int64(q.Memory.Offset), int64(q.Memory.Size))
	case wire.Deregister:
		set(OpDeregister, int64(q.Comm), int64(q.Registration))
	default:
		set(OpCancel)
	}
	return r
}

// toWire returns the reply as the drop-in takes it, which reads only the result that its request has.
func toWire(r reply) wire.Reply {
	first, second := r.values[0], r.values[1]
	return wire.Reply{Err: r.err, Result: wire.Result{
		Handle:    uint64(first),
		Comm:      wire.CommInfo{Rank: int(first), Size: int(second)},
		EventTime: first,
		Reading:   wire.Reading{Value: first, NVMLResult: second},
	}}
}

func (c *conversation) nextRequest() Request {
	if c.typed == nil {
		return c.requests.request()
	}
	envelope, err := c.typed.Request()
	c.requests.err = err
	return fromWire(envelope)
}
