//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
)

// knownDefect is a fault of some of NCCL's releases, which says nothing of the machine that meets it.
type knownDefect struct {
	what, source string
	// first is the first release that has it. fixedIn is the first that does not, and 0 if none is known.
	first, fixedIn int
	// isTrigger reports whether a call can meet it.
	isTrigger func(ccl.Call) bool
	// unwritten counts the elements that it leaves at the end of the call's output. It is nil where the call is refused instead.
	unwritten func(ccl.Call) int
}

type callType struct {
	kind  ccl.Kind
	dtype ccl.DType
	op    ccl.Op
}

// newestChecked is the last release that the table has been held against.
const newestChecked = 23203

// knownDefects is the table that docs/backends.md shows. An entry that refuses a call comes before any that would spoil its result.
var knownDefects = []knownDefect{
	{
		what:   "an fp8 avg on a communicator of one rank is refused as an invalid argument",
		source: "NCCL's src/device/onerank.cu tests __CUDA_ARCH__ in host code",
		first:  fp8Version,
		isTrigger: func(call ccl.Call) bool {
			return isFloatAvgOnOneRank(call) && call.DType.Size() == 1
		},
	},
	{
		what:   "a float avg on a communicator of one rank leaves its last elements unwritten",
		source: "NVIDIA/nccl#1950",
		first:  21901, fixedIn: 22907,
		isTrigger: isFloatAvgOnOneRank,
		unwritten: tailOfOneRankKernel,
	},
}

func isFloatAvgOnOneRank(call ccl.Call) bool {
	return call.Comm.Size == 1 && call.Kind.Reduces() && call.Op == ccl.Avg && call.DType.IsFloat() && call.Count > 0
}

// tailOfOneRankKernel counts the elements that no block of the kernel takes. There is a block for each 16 KiB,
// up to 32. A block's share is rounded down, and then up to 16 bytes, which hides the loss unless it changes nothing.
func tailOfOneRankKernel(call ccl.Call) int {
	const blockBytes, mostBlocks, packBytes = 16 << 10, 32, 16
	size := call.DType.Size()
	blocks := min((call.Count*size+blockBytes-1)/blockBytes, mostBlocks)
	share := call.Count / blocks
	if share*size%packBytes != 0 {
		return 0
	}
	return call.Count % blocks
}

func (k knownDefect) isIn(version int) bool {
	return version >= k.first && (k.fixedIn == 0 || version < k.fixedIn)
}

func (k knownDefect) describe(version int) string {
	fix := fmt.Sprintf("no release up to %s fixes it", releaseName(newestChecked))
	if k.fixedIn != 0 {
		fix = fmt.Sprintf("NCCL %s fixes it", releaseName(k.fixedIn))
	}
	return fmt.Sprintf("in NCCL %s, %s (%s); %s", releaseName(version), k.what, k.source, fix)
}

// defectsOf returns the entries for a library. RCCL has none: its source has not been read for them.
func defectsOf(l library) (defects []knownDefect) {
	for _, known := range knownDefects {
		if known.isIn(l.version) && !isHIP() {
			defects = append(defects, known)
		}
	}
	return defects
}

// knownDefect is [ccl.Extras.KnownDefect].
func (d *device) knownDefect(ctx context.Context, call ccl.Call) (ccl.Defect, error) {
	for _, known := range d.defects {
		if !known.isTrigger(call) {
			continue
		}
		var defect ccl.Defect
		var err error
		if known.unwritten != nil {
			defect.Unwritten = known.unwritten(call)
		} else {
			defect.Refused, err = d.isRefused(ctx, known, call)
		}
		if err != nil {
			return ccl.Defect{}, err
		}
		if defect != (ccl.Defect{}) {
			defect.Description = known.describe(d.version)
			return defect, nil
		}
	}
	return ccl.Defect{}, nil
}

// noteDefect adds to the failure of a call the known defect that explains it, if one does.
func (d *device) noteDefect(err error, call ccl.Call) error {
	for _, known := range d.defects {
		if known.unwritten == nil && known.isTrigger(call) && errors.Is(err, ccl.ErrInvalidArgument) {
			return fmt.Errorf("%w\nthis is a known defect: %s", err, known.describe(d.version))
		}
	}
	return err
}

// isRefused asks the library itself, so that a build in which the defect is mended has such calls checked like any others.
func (d *device) isRefused(ctx context.Context, known knownDefect, call ccl.Call) (bool, error) {
	key := callType{call.Kind, call.DType, call.Op}
	if _, isTried := d.refusals[key]; !isTried {
		if err := d.tryTriggers(ctx, known); err != nil {
			return false, fmt.Errorf("trying whether %s: %w", known.what, err)
		}
	}
	return d.refusals[key], nil
}

// tryTriggers makes each type of call that triggers the defect, and records which are refused as an invalid argument.
// Any other failure is an error. The communicator is one of its own, and blocks: one that does not is of no use after a refusal.
func (d *device) tryTriggers(ctx context.Context, known knownDefect) error {
	id, err := d.NewID()
	if err != nil {
		return err
	}
	handle, err := d.connect(ctx, id, 0, 1, true)
	if err != nil {
		return err
	}
	for _, key := range reductionTypes() {
		call := ccl.Call{
			Kind: key.kind, DType: key.dtype, Op: key.op, Count: 1, Comm: handle, Stream: d.staging,
			Send: d.scratch.Slice(0, scratchSlotSize), Recv: d.scratch.Slice(0, scratchSlotSize),
		}
		if !known.isTrigger(call) {
			continue
		}
		if d.refusals[key], err = d.tryCall(ctx, call); err != nil {
			return errors.Join(err, d.Abort(handle))
		}
	}
	return d.Destroy(ctx, handle)
}

func (d *device) tryCall(ctx context.Context, call ccl.Call) (isRefused bool, err error) {
	r, err := d.resolve(call)
	if err != nil {
		return false, err
	}
	d.beginCall()
	result := r.issue()
	if result == C.AC_NCCL_INVALID_ARGUMENT {
		return true, nil
	}
	if err := d.finish(ctx, r.comm, call.String(), result); err != nil {
		return false, err
	}
	return false, d.Sync(ctx, call.Stream)
}

func reductionTypes() (types []callType) {
	for _, kind := range []ccl.Kind{ccl.AllReduce, ccl.Reduce, ccl.ReduceScatter} {
		for _, dtype := range ccl.DTypes() {
			for _, op := range ccl.Ops() {
				types = append(types, callType{kind, dtype, op})
			}
		}
	}
	return types
}
