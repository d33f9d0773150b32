package mock

import (
	"encoding/binary"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// preMul is what a [ccl.PreMul] stands for. The hub gets its scalar with each call.
type preMul struct {
	comm   uint64
	dtype  ccl.DType
	scalar wire.Scalar
}

// preMuls is a device's [ccl.PreMuls].
type preMuls struct{ device *device }

var errNoPreMul = ccl.Errorf(ccl.ErrInvalidArgument, "the PreMul has been destroyed, or never existed")

func (p preMuls) FromHost(comm ccl.Comm, dtype ccl.DType, scalar []byte) (ccl.PreMul, error) {
	var word [8]byte
	copy(word[:], scalar)
	return p.add(comm, dtype, len(scalar), wire.Scalar{Kind: wire.ScalarImmediate, Bits: binary.LittleEndian.Uint64(word[:])})
}

func (p preMuls) FromDevice(comm ccl.Comm, dtype ccl.DType, scalar ccl.Buffer) (ccl.PreMul, error) {
	return p.add(comm, dtype, scalar.Size, wire.Scalar{Kind: wire.ScalarInMemory, Memory: wire.RangeOf(scalar)})
}

func (p preMuls) add(comm ccl.Comm, dtype ccl.DType, size int, scalar wire.Scalar) (ccl.PreMul, error) {
	if size == 0 || size != dtype.Size() {
		return ccl.PreMul{}, ccl.Errorf(ccl.ErrInvalidArgument, "a scalar of %d bytes is not one %s", size, dtype)
	}
	handle := p.device.lastPreMul.Add(1)
	p.device.preMuls.put(handle, preMul{comm: comm.Handle, dtype: dtype, scalar: scalar})
	return ccl.PreMul{Handle: handle}, nil
}

func (p preMuls) Destroy(op ccl.PreMul) error {
	if _, isLive := p.device.preMuls.get(op.Handle); !isLive {
		return errNoPreMul
	}
	p.device.preMuls.remove(op.Handle)
	return nil
}

// scalarOf returns the call's scalar as the hub takes it, which is none unless the call is a reduction that has one.
func (d *device) scalarOf(call *ccl.Call) (wire.Scalar, error) {
	if call.PreMul == (ccl.PreMul{}) || !call.Kind.Reduces() {
		return wire.Scalar{}, nil
	}
	op, isLive := d.preMuls.get(call.PreMul.Handle)
	switch {
	case !isLive:
		return wire.Scalar{}, errNoPreMul
	case op.comm != call.Comm.Handle || op.dtype != call.DType || call.Op != ccl.Sum:
		return wire.Scalar{}, ccl.Errorf(ccl.ErrInvalidArgument, "%s: its PreMul serves only sums of %s, on the communicator that it was made for", call, op.dtype)
	default:
		return op.scalar, nil
	}
}
