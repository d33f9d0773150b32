//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"encoding/binary"
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
)

// preMul is a reduction op from ncclRedOpCreatePreMulSum.
type preMul struct {
	comm   *comm
	dtype  ccl.DType
	native C.ncclRedOp_t
}

// preMuls implements [ccl.PreMuls].
type preMuls struct{ device *device }

func (p preMuls) FromHost(handle ccl.Comm, dtype ccl.DType, scalar []byte) (ccl.PreMul, error) {
	var word [8]byte
	copy(word[:], scalar)
	return p.create(handle, dtype, len(scalar), binary.LittleEndian.Uint64(word[:]), C.AC_SCALAR_ON_HOST)
}

func (p preMuls) FromDevice(handle ccl.Comm, dtype ccl.DType, scalar ccl.Buffer) (ccl.PreMul, error) {
	address, err := p.device.address(scalar, scalar.Size)
	if err != nil {
		return ccl.PreMul{}, err
	}
	return p.create(handle, dtype, scalar.Size, uint64(address), C.AC_SCALAR_ON_DEVICE)
}

// create takes the bits of a scalar that is on the host, or else its address.
func (p preMuls) create(handle ccl.Comm, dtype ccl.DType, size int, scalar uint64, residence C.int) (ccl.PreMul, error) {
	d := p.device
	c, commErr := d.liveComm(handle)
	if err := errors.Join(d.info.Require(ccl.PreMulSum, dtype), commErr); err != nil {
		return ccl.PreMul{}, err
	}
	if size != dtype.Size() {
		return ccl.PreMul{}, ccl.Errorf(ccl.ErrInvalidArgument, "a scalar of %d bytes is not one %s", size, dtype)
	}
	var native C.ncclRedOp_t
	d.beginCall()
	result := C.ac_create_premul(&native, C.uint64_t(scalar), C.int(dtype), residence, c.native)
	if err := d.ncclError("ncclRedOpCreatePreMulSum", result); err != nil {
		return ccl.PreMul{}, err
	}
	made := d.newHandle()
	d.preMuls[made] = preMul{comm: c, dtype: dtype, native: native}
	return ccl.PreMul{Handle: made}, nil
}

func (p preMuls) Destroy(handle ccl.PreMul) error {
	d := p.device
	op, err := find(d, d.preMuls, handle.Handle, "PreMul")
	if err != nil {
		return err
	}
	delete(d.preMuls, handle.Handle)
	if !op.comm.isLive() { // it has ended with its communicator
		return nil
	}
	d.beginCall()
	return d.ncclError("ncclRedOpDestroy", C.call_ncclRedOpDestroy(op.native, op.comm.native))
}

// opOf returns the library's op for a reduction that has a PreMul, and is on that communicator.
func (d *device) opOf(call *ccl.Call, on *comm) (C.ncclRedOp_t, error) {
	op, err := find(d, d.preMuls, call.PreMul.Handle, "PreMul")
	if err == nil && (op.comm != on || op.dtype != call.DType) {
		return 0, ccl.Errorf(ccl.ErrInvalidArgument, "%s: its PreMul serves only sums of %s, on the communicator that it was made for", *call, op.dtype)
	}
	return op.native, err
}
