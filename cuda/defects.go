//go:build linux && cgo

package cuda

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/proc"
)

// knownDefect is a fault of some of NCCL's releases, which says nothing of the machine that meets it.
type knownDefect struct {
	// what is the symptom, and source is where it is documented.
	what, source string
	// first is the first release that has it. fixedIn is the first that does not, and 0 if none is known.
	first, fixedIn int
	// isTrigger reports whether a call can meet it. It is nil for a leak, and for a defect of groups.
	isTrigger func(ccl.Call) bool
	// unwritten counts the elements that it leaves at the end of the call's output. It is nil where the call is refused instead.
	unwritten func(ccl.Call) int
	// isLeaked reports whether a descriptor is of the kind that it leaks.
	isLeaked func(descriptor int) bool
	// isSymptom is set for one that fails a group of collectives, with a warning by which alone it can be known.
	isSymptom func(warning string) bool
}

func (k knownDefect) strikes(call ccl.Call) bool { return k.isTrigger != nil && k.isTrigger(call) }

// mayRefuse reports whether the defect is one that has the library refuse such a call.
func (k knownDefect) mayRefuse(call ccl.Call) bool { return k.strikes(call) && k.unwritten == nil }

// newestChecked is the last release that the table has been held against.
const newestChecked = 23207

// knownDefects is the table that docs/nccl.md shows. An entry that refuses a call comes before any that would spoil its result.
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
		what:   "an fp8 PreMulSum on a communicator of one rank is refused as an invalid argument",
		source: "NCCL's src/device/onerank.cu tests __CUDA_ARCH__ in host code",
		first:  fp8Version,
		isTrigger: func(call ccl.Call) bool {
			return isPreMulSumOnOneRank(call) && call.DType.IsFloat() && call.DType.Size() == 1
		},
	},
	{
		what:      "a float avg on a communicator of one rank leaves its last elements unwritten",
		source:    "NVIDIA/nccl#1950",
		first:     21901,
		fixedIn:   22907,
		isTrigger: isFloatAvgOnOneRank,
		unwritten: tailOfOneRankKernel,
	},
	{
		what:      "a PreMulSum on a communicator of one rank leaves its last elements unwritten",
		source:    "NVIDIA/nccl#1950",
		first:     21901,
		fixedIn:   22907,
		isTrigger: isPreMulSumOnOneRank,
		unwritten: tailOfOneRankKernel,
	},
	{
		what:      "a group of several collectives may be spread over one channel too many, and fail with an internal error",
		source:    "scheduleCollTasksToPlan in NCCL's src/enqueue.cc skips a channel after it has counted them",
		first:     22203,
		fixedIn:   22304,
		isSymptom: saysChannelIsUnconnected,
	},
	{
		what:     "each buffer that another rank of the host maps leaks a socket",
		source:   `the notes of 2.24.3, "Fix FD leak in UDS"`,
		first:    22304,
		fixedIn:  22403,
		isLeaked: isIPCSocket,
	},
}

// isIPCSocket knows the sockets of NCCL's src/misc/ipcsocket.cc by their names.
func isIPCSocket(descriptor int) bool {
	address, _ := unix.Getsockname(descriptor) // it is nil for any other kind of file
	local, isLocal := address.(*unix.SockaddrUnix)
	return isLocal && strings.HasPrefix(local.Name, "@tmp/nccl-socket-")
}

func isFloatAvgOnOneRank(call ccl.Call) bool {
	return call.Comm.Size == 1 && call.Kind.Reduces() && call.Op == ccl.Avg && call.DType.IsFloat() && call.Count > 0
}

// isPreMulSumOnOneRank is true of the other calls that NCCL gives to the kernel of a float avg.
func isPreMulSumOnOneRank(call ccl.Call) bool {
	return call.Comm.Size == 1 && call.Kind.Reduces() && call.PreMul != ccl.PreMul{} && call.Count > 0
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

// describe says what goes wrong in the release, where that is documented, and which release fixes it.
func (k knownDefect) describe(version int) string {
	fix := fmt.Sprintf("no release up to %s fixes it", releaseName(newestChecked))
	if k.fixedIn != 0 {
		fix = fmt.Sprintf("NCCL %s fixes it", releaseName(k.fixedIn))
	}
	return fmt.Sprintf("in NCCL %s, %s (%s); %s", releaseName(version), k.what, k.source, fix)
}

// defectsOf returns the entries for a release of the loaded library. RCCL has none: its source has not been read for them.
func defectsOf(version int) (defects []knownDefect) {
	if isHIP() {
		return nil
	}
	for _, known := range knownDefects {
		if known.isIn(version) {
			defects = append(defects, known)
		}
	}
	return defects
}

// knownDefect is [ccl.Extras.KnownDefect].
func (d *device) knownDefect(ctx context.Context, call ccl.Call) (ccl.Defect, error) {
	for _, known := range d.defects {
		if !known.strikes(call) {
			continue
		}
		defect, err := d.effectOf(ctx, known, call)
		if err != nil {
			return ccl.Defect{}, err
		}
		if defect.Refused || defect.Unwritten > 0 {
			defect.Description = known.describe(d.version)
			return defect, nil
		}
	}
	return ccl.Defect{}, nil
}

// effectOf says what the defect does to a call that can meet it, which may be nothing.
func (d *device) effectOf(ctx context.Context, known knownDefect, call ccl.Call) (ccl.Defect, error) {
	if known.unwritten != nil {
		return ccl.Defect{Unwritten: known.unwritten(call)}, nil
	}
	isRefused, err := d.isRefused(ctx, known, call)
	return ccl.Defect{Refused: isRefused}, err
}

// knownLeak is [ccl.Extras.KnownLeak].
func (d *device) knownLeak() (descriptors int, description string) {
	for _, known := range d.defects {
		if known.isLeaked == nil {
			continue
		}
		description = known.describe(d.version)
		open, _ := proc.Descriptors() // without them, nothing is excused
		for _, descriptor := range open {
			if known.isLeaked(descriptor) {
				descriptors++
			}
		}
	}
	return descriptors, description
}

// noteDefect adds to the failure of a call the known defect that explains it, if one does.
func (d *device) noteDefect(err error, call ccl.Call) error {
	for _, known := range d.defects {
		if known.mayRefuse(call) && errors.Is(err, ccl.ErrInvalidArgument) {
			return fmt.Errorf("%w\nthis is a known defect: %s", err, known.describe(d.version))
		}
	}
	return err
}

// noteDefectOfGroup makes a [ccl.DefectError] of the failure of a group of several collectives, if a known defect's warning came with it.
func (d *device) noteDefectOfGroup(err error, group []resolvedCall) error {
	collectives := 0
	for i := range group {
		if !group[i].kind.HasPeer() && !isBuiltFromTransfers(group[i].kind) {
			collectives++
		}
	}
	for _, known := range d.defects {
		if known.isSymptom != nil && collectives > 1 && slices.ContainsFunc(d.log.warningsAfter(d.callStart.warnings), known.isSymptom) {
			return &ccl.DefectError{Description: known.describe(d.version), Err: err}
		}
	}
	return err
}
