package mock

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/mock/internal/hub"
)

// Rank is one goroutine of [Run], connected to all the others. Package ops takes it.
type Rank struct {
	ctx       context.Context
	device    *device
	comm      ccl.Comm
	stream    ccl.Stream
	store     ccl.Store
	tensors   *tensor.Scope
	checker   *trace.Checker
	recorder  *trace.Recorder
	peer      *group.Peer
	unchecked bool
}

// ID is the rank's number, from 0.
func (r *Rank) ID() int { return r.comm.Rank }

// Size is the number of ranks.
func (r *Rank) Size() int { return r.comm.Size }

// Context is the one given to [Run].
func (r *Rank) Context() context.Context { return r.ctx }

// Device is the rank's mock GPU.
func (r *Rank) Device() ccl.Device { return r.tensors.Device() }

// Comm is the communicator of all ranks.
func (r *Rank) Comm() ccl.Comm { return r.comm }

// Stream is a stream for the rank's calls.
func (r *Rank) Stream() ccl.Stream { return r.stream }

// Store is shared by the ranks.
func (r *Rank) Store() ccl.Store { return r.store }

// Tensors makes tensors that are freed when the body returns.
func (r *Rank) Tensors() *tensor.Scope { return r.tensors }

// Peer is what package group's registries and rings start from.
func (r *Rank) Peer() *group.Peer { return r.peer }

// Trace returns the log of the rank's calls, which starts at the first call of this.
func (r *Rank) Trace() *trace.Log { return r.recorder.Log() }

// CheckOps turns the op checker on or off. It starts on.
func (r *Rank) CheckOps(on bool) { r.unchecked = !on }

// Checker is the op checker, or nil while that is off.
func (r *Rank) Checker() *trace.Checker {
	if r.unchecked {
		return nil
	}
	return r.checker
}

// Run runs body on that many goroutines, each with a mock GPU, and waits for them.
//
// It returns the bodies' errors and panics, with ranks that fail alike folded
// together, and any misuse or leak, even one whose error a body dropped.
func Run(ctx context.Context, ranks int, body func(*Rank) error, with ...Option) error {
	if ranks < 1 || ranks > hub.MaxRanks {
		return ccl.Errorf(ccl.ErrInvalidArgument, "the mock takes 1 to %d ranks, not %d", hub.MaxRanks, ranks)
	}
	settings, gpus := gather(with), hub.New()
	shared := &store{timeout: settings.timeout}
	failures := make([]error, ranks)
	var running sync.WaitGroup
	for id := range ranks {
		running.Go(func() {
			r := &Rank{ctx: ctx, store: shared, checker: trace.NewChecker(shared, "world", id, ranks)}
			if r.device, failures[id] = openDevice(gpus.Link(), settings.place(id), settings.timeout); failures[id] == nil {
				r.live(id, ranks, body, &failures[id])
			}
		})
	}
	running.Wait()
	return fold(failures, gpus.Findings())
}

// live reports through a pointer, because a body that calls t.FailNow never returns.
func (r *Rank) live(id, size int, body func(*Rank) error, failure *error) {
	defer func() {
		if value := recover(); value != nil {
			*failure = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
		r.end(failure)
	}()
	r.recorder = trace.NewRecorder(nil)
	r.tensors = tensor.NewScope(r.recorder.Device(r.device), ccl.Local)
	r.peer = group.NewPeer(r.Device(), r.store, id, size)
	r.stream, *failure = r.device.NewStream()
	if *failure == nil {
		r.comm, *failure = ccl.Join(r.ctx, r.device, r.store, "world", id, size)
	}
	if *failure == nil {
		*failure = errors.New("the body ended its goroutine")
		*failure = body(r)
	}
}

// end runs the teardown check. After a failure it only frees the others, since leaks would then be noise.
func (r *Rank) end(failure *error) {
	_ = r.checker.Finish(r.ctx) // this store cannot fail
	steps := []func() error{
		r.device.Extras().Checkpoint,
		func() error { return errors.Join(r.checker.Mismatches()...) },
		r.tensors.Free,
		func() error { return r.device.Destroy(r.ctx, r.comm) },
		func() error { return r.device.DestroyStream(r.stream) },
		r.device.Close,
	}
	for _, step := range steps {
		if *failure == nil {
			*failure = step()
		}
	}
	if *failure != nil {
		_ = r.device.run(hub.OpGiveUp)
		_ = r.device.link.Close()
	}
}

// fold lists each distinct failure once, then the findings that no rank returned.
func fold(failures, findings []error) error {
	messages := map[int]string{}
	for rank, err := range failures {
		if err != nil {
			messages[rank] = err.Error()
		}
	}
	var causes, consequences []error
	for _, alike := range ranklist.Fold(messages) {
		err := fmt.Errorf("%s: %w", ranklist.Format(alike.Ranks...), failures[alike.Ranks[0]])
		if errors.Is(err, ccl.ErrRemote) {
			consequences = append(consequences, err)
		} else {
			causes = append(causes, err)
		}
	}
	dropped := slices.DeleteFunc(findings, func(found error) bool {
		return slices.ContainsFunc(failures, func(err error) bool { return errors.Is(err, found) })
	})
	return errors.Join(slices.Concat(causes, finding.Fold(dropped), consequences)...)
}
