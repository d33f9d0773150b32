package bridge

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// library is what the helper has learnt about its library.
type library struct {
	Name, Transport string
	// Device is where the arithmetic is done, and Ordinal where the buffers are: -1 for the host.
	Device  string
	Ordinal int
	Kinds   []string
	// DTypes holds the ops of each dtype that the library takes.
	DTypes     map[string][]string
	Split      bool
	HostMemory bool `json:"host_memory"`
	Emulated   []string
}

func (l library) info() ccl.Info {
	capabilities := ccl.Capabilities{}.Add(ccl.Copy)
	for _, kind := range ccl.Kinds() {
		if slices.Contains(l.Kinds, kind.String()) {
			capabilities.Add(kind)
		}
	}
	for _, dtype := range ccl.DTypes() {
		if ops, isTaken := l.DTypes[dtype.String()]; isTaken {
			capabilities.Add(dtype)
			for _, op := range ccl.Ops() {
				if slices.Contains(ops, op.String()) {
					capabilities.Add(ccl.Reduction{DType: dtype, Op: op})
				}
			}
		}
	}
	location := ccl.Location(l.Ordinal)
	if l.HostMemory || location == ccl.Host {
		capabilities.Add(ccl.HostMemory)
	}
	if l.Split {
		capabilities.Add(ccl.Split)
	}
	return ccl.Info{
		Name: l.Device, Hardware: l.Device != "CPU", Location: location, Library: l.Name, Transport: l.Transport,
		Capabilities: capabilities, Emulated: append([]string{"copies", "a send to self"}, l.Emulated...),
	}
}

type device struct {
	helper *helper
	info   ccl.Info
	memory *hostMemory
}

func open(ctx context.Context, seat ccl.Seat, args fields) (ccl.Device, error) {
	h, err := startHelper(seat)
	if err != nil {
		return nil, err
	}
	reply, err := h.call(ctx, request{op: "open", args: args, limit: seat.Timeout + startUp})
	if err != nil && h.alive.Err() != nil {
		err = ccl.Errorf(ccl.ErrUnavailable, "%w as it started: check that this is Python 3.9 or later, and can import the library", err)
	}
	if err != nil {
		h.stop()
		return nil, err
	}
	return &device{helper: h, info: reply.Library.info(), memory: newHostMemory(seat)}, nil
}

func (d *device) Info() ccl.Info     { return d.info }
func (d *device) Extras() ccl.Extras { return ccl.Extras{} }

func (d *device) on(ctx context.Context, op string, handle uint64) error {
	_, err := d.helper.call(ctx, request{op: op, args: fields{"handle": handle}})
	return err
}

func window(buffer ccl.Buffer, size int) fields {
	return fields{"handle": buffer.Handle, "offset": buffer.Offset, "size": size}
}

func (d *device) Write(dst ccl.Buffer, data []byte) error {
	return d.transfer(dst, len(data), request{op: "write", data: data})
}

func (d *device) Read(src ccl.Buffer, data []byte) error {
	return d.transfer(src, len(data), request{op: "read", into: data})
}

func (d *device) transfer(buffer ccl.Buffer, size int, r request) error {
	if err := buffer.Holds(size); err != nil {
		return err
	}
	r.args = fields{"buffer": window(buffer, size)}
	_, err := d.helper.call(context.Background(), r)
	return err
}

func (d *device) NewStream() (ccl.Stream, error) {
	reply, err := d.helper.call(context.Background(), request{op: "new_stream"})
	return ccl.Stream{Handle: reply.Handle}, err
}

func (d *device) Sync(ctx context.Context, stream ccl.Stream) error {
	return d.on(ctx, "sync", stream.Handle)
}

func (d *device) DestroyStream(stream ccl.Stream) error {
	return d.on(context.Background(), "destroy_stream", stream.Handle)
}

// idBytes of an id are random, and prefix the communicator's keys in the store.
const idBytes = 16

func (d *device) NewID() (ccl.UniqueID, error) {
	var id ccl.UniqueID
	_, err := rand.Read(id[:idBytes])
	return id, err
}

func (d *device) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	if rank < 0 || rank >= size {
		return ccl.Comm{}, ccl.Errorf(ccl.ErrInvalidArgument, "connect: there is no rank %d of %d", rank, size)
	}
	reply, err := d.helper.call(ctx, request{op: "connect", args: fields{"key": hex.EncodeToString(id[:idBytes]), "rank": rank, "size": size}})
	if err != nil {
		return ccl.Comm{}, err
	}
	return ccl.Comm{Handle: reply.Handle, Rank: rank, Size: size}, nil
}

func (d *device) Split(ctx context.Context, parent ccl.Comm, color, key int) (ccl.Comm, error) {
	if err := d.info.Require(ccl.Split); err != nil {
		return ccl.Comm{}, err
	}
	reply, err := d.helper.call(ctx, request{op: "split", args: fields{"handle": parent.Handle, "color": color, "order": key}})
	return ccl.Comm{Handle: reply.Handle, Rank: reply.Rank, Size: reply.Size}, err
}

func (d *device) Destroy(ctx context.Context, comm ccl.Comm) error {
	return d.on(ctx, "destroy", comm.Handle)
}

func (d *device) Abort(comm ccl.Comm) error { return d.on(context.Background(), "abort", comm.Handle) }

func (d *device) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	encoded := make([]fields, 0, len(calls))
	for _, call := range calls {
		if err := errors.Join(call.Validate(), d.info.Takes(call)); err != nil {
			return err
		}
		if call.IsEmpty() {
			continue
		}
		if call.Kind == ccl.Barrier {
			call.DType = ccl.Float32 // one that every library has
		}
		if !call.Kind.Reduces() {
			call.Op = ccl.Sum
		}
		send, recv := call.Bytes()
		encoded = append(encoded, fields{
			"kind": call.Kind.String(), "comm": call.Comm.Handle, "stream": call.Stream.Handle,
			"send": window(call.Send, send), "recv": window(call.Recv, recv),
			"count": call.Count, "dtype": call.DType.String(), "op": call.Op.String(), "root": call.Root, "peer": call.Peer,
		})
	}
	_, err := d.helper.call(ctx, request{op: "enqueue", args: fields{"calls": encoded}})
	return err
}

func (d *device) Close() error {
	died := context.Cause(d.helper.alive)
	d.helper.stop()
	return died
}
