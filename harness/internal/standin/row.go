package standin

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/nccltests"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/kv"
)

// rowOrder is the input of [timeRow].
type rowOrder struct {
	Job  job
	Case nccltests.Case
	// The calls take turns in buffers of up to LargestSize. Those of one group may take up to SizeLimit, so as not to overlap.
	LargestSize, SizeLimit int
	// IsStrict has nothing timed, and a wrong result fail the body.
	IsStrict bool
}

// inPlace is the index of that half of a row. The one out of place comes first.
const inPlace = 1

// rowTimes is what one rank has found of a row.
type rowTimes struct {
	Halves [2]nccltests.Measured
	// Wrong describes the first wrong result, if any.
	Wrong string
	// IsUnregistered means that the library has declined to register the buffers.
	IsUnregistered bool
	// BufferMemory is what the buffers took, and FreeMemory what was left once they were freed.
	BufferMemory, FreeMemory int
}

// rowRank is one rank as it makes the calls of a row. Its methods fail the body for an error of the device's.
type rowRank struct {
	*harness.Rank
	method nccltests.Method
	shape  nccltests.Shape
	comm   ccl.Comm
	color  int
	// The calls are enqueued on stream. runsOn is the same, unless that is only where they are captured.
	stream, runsOn ccl.Stream
	// sends and receives are the counts of an alltoallv, and otherwise nil.
	sends, receives []int

	// memory has the inputs in its first half bytes, and the outputs in the next. Each half has room for so many calls.
	memory      ccl.Buffer
	half, slots int
}

// Comm and Store make a [verify.Rank] whose world is the rank's group.
func (r *rowRank) Comm() ccl.Comm { return r.comm }

func (r *rowRank) Store() ccl.Store { return kv.WithPrefix(r.Rank.Store(), fmt.Sprint(r.color, "/")) }

func (r *rowRank) must(err error) { must(r.Rank, err) }

// timeRow is the body that times and checks a row.
func timeRow(rank *harness.Rank, order rowOrder) rowTimes {
	r := newRowRank(rank, order)
	var times rowTimes
	freeBefore := cardOf(rank).FreeMemory
	r.allocate(order)
	registration, isRegistered := r.register()
	times.IsUnregistered = r.method.Registration != nccltests.Unregistered && !isRegistered
	times.BufferMemory = freeBefore - cardOf(rank).FreeMemory

	var runner *verify.Runner
	if r.method.Checks > 0 {
		runner = verify.NewRunner(r, r.Seed())
		runner.Finding = r.Finding
	}
	for place := range times.Halves {
		isInPlace := place == inPlace && r.shape.Program.HasInPlaceForm()
		if !order.IsStrict {
			times.Halves[place] = r.time(isInPlace)
		}
		if runner == nil || place == inPlace && !isInPlace {
			continue
		}
		wrong := r.check(runner, isInPlace, &times.Halves[place])
		if wrong != "" && order.IsStrict {
			r.Fail(wrong)
		}
		times.Wrong = cmp.Or(times.Wrong, wrong)
	}

	r.barrier() // no rank may have a call pending as another deregisters
	if runner != nil {
		r.must(runner.Close())
	}
	if isRegistered {
		r.must(r.Device().Extras().Registrations.Deregister(registration))
	}
	r.must(r.Device().Free(r.memory))
	times.FreeMemory = cardOf(rank).FreeMemory
	return times
}

func newRowRank(rank *harness.Rank, order rowOrder) *rowRank {
	r := &rowRank{Rank: rank, method: order.Job.Method, stream: rank.Stream(), runsOn: rank.Stream()}
	r.comm, r.color = order.Job.groupOf(rank)
	chosen := order.Case
	// A rerun may be on any number of ranks.
	chosen.Root %= r.comm.Size
	if !chosen.Program.RunsOn(r.comm.Size) {
		chosen.Program = nccltests.AllGather
	}
	r.shape = chosen.ShapeOn(r.comm.Size)
	if chosen.Program == nccltests.AllToAllV {
		r.sends, r.receives = r.shape.CountsOf(r.comm.Rank)
	}
	if r.method.OnDefaultStream {
		var err error
		r.runsOn, err = r.Device().Extras().Threads.DefaultStream()
		r.must(err)
	}
	if r.method.GraphLaunches == 0 { // the default stream cannot be captured
		r.stream = r.runsOn
	}
	return r
}

// allocate takes the memory from the library if that has an allocator, as nccl-tests does.
func (r *rowRank) allocate(order rowOrder) {
	const alignment = 4096
	size := max(r.shape.Bytes(), 1)
	withoutOverlap := min(r.method.Aggregated, order.SizeLimit/size)
	r.slots = min(max(order.LargestSize/size, withoutOverlap, 1), r.preparedIters()*r.method.Aggregated)
	r.half = (r.misalignment() + r.slots*size + alignment - 1) / alignment * alignment
	at := ccl.Local
	if r.Supports(ccl.LibraryMemory) {
		at = ccl.InLibrary
	}
	var err error
	r.memory, err = r.Device().Alloc(at, 2*r.half+verify.CustomGuards)
	r.must(err)
}

// misalignment is in bytes.
func (r *rowRank) misalignment() int { return r.method.Unalign * r.shape.DType.Size() }

// register returns false if the method has no registration, or the library has declined it.
func (r *rowRank) register() (made ccl.Registration, isMade bool) {
	registrations := r.Device().Extras().Registrations
	var err error
	switch r.method.Registration {
	case nccltests.Unregistered:
		return made, false
	case nccltests.LocalRegistration:
		made, err = registrations.Register(r.comm, r.memory)
	case nccltests.SymmetricRegistration:
		made, err = registrations.RegisterWindow(r.Context(), r.comm, r.memory)
	}
	if errors.Is(err, ccl.ErrUnsupported) {
		return made, false
	}
	r.must(err)
	return made, true
}

// check verifies as many calls as the method says, each on new data, and adds what it finds to the half.
// It returns the description of the first that was wrong, or "".
func (r *rowRank) check(runner *verify.Runner, isInPlace bool, half *nccltests.Measured) (description string) {
	s := r.shape
	op, isScaled := s.Reduction()
	step := verify.Step{
		Kind: s.Program.Kind(), DType: s.DType, Op: op, Count: s.Count, Root: max(s.Root, 0),
		InPlace: isInPlace, SendOffset: r.method.Unalign, RecvOffset: r.method.Unalign,
	}
	if s.Program == nccltests.SendRecv {
		step.Root = 1 // by which a send goes to the next rank
	}
	if isScaled {
		step.Mode = verify.HostScalar
	}
	for call := range r.method.Checks {
		step.ID = 1 + call
		wrong, err := runner.RunCustom(verify.Custom{Step: step, Sends: r.sends, Receives: r.receives, Memory: r.memory, Make: r.makeOne})
		switch {
		case errors.Is(err, verify.ErrNotChecked):
			r.NotChecked(err.Error())
			for range r.method.Checks - call { // a smaller group of a split may yet make its calls, each behind a barrier of the whole job
				r.barrier()
			}
			return ""
		case !errors.Is(err, verify.ErrWrong):
			r.must(err)
		case description == "": // the calls go on, since the other ranks' do
			half.Wrong = max(wrong, 1)
			half.WrongCall = call
			description = err.Error()
		}
	}
	half.IsChecked = true
	if description != "" && r.comm.Size != r.Size() {
		description = fmt.Sprintf("in group %d, whose ranks count from 0 here: %s", r.color, description)
	}
	return description
}
