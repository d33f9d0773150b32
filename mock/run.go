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
	"github.com/allcheck/allcheck/mock/internal/model"
)

// Run runs body on that many goroutines, each with a mock GPU, and waits for them.
//
// It returns the bodies' errors and panics, with ranks that fail alike folded together, and any misuse or leak, even one
// whose error a body dropped. Every wait for another rank ends at the [Timeout], but Run cannot end a body that hangs by itself.
func Run(ctx context.Context, ranks int, body func(*Rank) error, with ...Option) error {
	if ranks < 1 || ranks > model.MaxRanks {
		return ccl.Errorf(ccl.ErrInvalidArgument, "the mock takes 1 to %d ranks, not %d", model.MaxRanks, ranks)
	}
	chosen := applyOptions(with)
	hub := newHub()
	shared := &store{timeout: chosen.timeout}
	failures := make([]error, ranks)
	var running sync.WaitGroup
	for id := range ranks {
		running.Go(func() {
			r := newRank(ctx, chosen.openDevice(hub, id), shared, id, ranks)
			// A body may panic, or end its goroutine as t.FailNow does, so its outcome is taken in a deferred call.
			failure := errBodyEndedGoroutine
			defer func() {
				if value := recover(); value != nil {
					failure = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
				}
				failures[id] = r.end(failure)
			}()
			failure = r.connectAndRun(id, ranks, body)
		})
	}
	running.Wait()
	return summarize(failures, hub.Findings())
}

var errBodyEndedGoroutine = errors.New("the body ended its goroutine")

func newRank(ctx context.Context, gpu *device, shared ccl.Store, id, size int) *Rank {
	r := &Rank{
		ctx:      ctx,
		device:   gpu,
		store:    shared,
		checker:  trace.NewChecker(shared, "world", id, size),
		recorder: trace.NewRecorder(nil),
	}
	r.tensors = tensor.NewScope(r.recorder.Device(gpu), ccl.Local)
	r.peer = group.NewPeer(r.Device(), shared, id, size)
	return r
}

func (r *Rank) connectAndRun(id, size int, body func(*Rank) error) error {
	var err error
	r.stream, err = r.device.NewStream()
	if err != nil {
		return err
	}
	r.comm, err = ccl.Join(r.ctx, r.device, r.store, "world", id, size)
	if err != nil {
		return err
	}
	return body(r)
}

// end closes the rank's device, and returns the body's failure or else that of the teardown check.
// After a failure it only frees the other ranks, since leaks would then be noise.
func (r *Rank) end(failure error) error {
	_ = r.checker.Finish(r.ctx) // this store cannot fail
	if failure == nil {
		failure = r.tearDown()
	}
	if failure != nil {
		r.device.giveUp()
	}
	return failure
}

// tearDown releases what the rank was given, and stops at the first thing that is wrong.
func (r *Rank) tearDown() error {
	if err := r.device.checkpoint(); err != nil {
		return err
	}
	if err := errors.Join(r.checker.Mismatches()...); err != nil {
		return err
	}
	if err := r.tensors.Free(); err != nil {
		return err
	}
	if err := r.device.Destroy(r.ctx, r.comm); err != nil {
		return err
	}
	if err := r.device.DestroyStream(r.stream); err != nil {
		return err
	}
	return r.device.Close()
}

// summarize lists each distinct failure once, then the findings that no rank returned, and last the failures that only follow from others.
func summarize(failures, findings []error) error {
	var causes, consequences []error
	for _, err := range foldFailures(failures) {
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

// foldFailures takes a failure, or nil, for each rank. It returns one error for each set of ranks that fail alike, which opens with their name.
func foldFailures(failures []error) []error {
	rests := map[int]error{}
	texts := map[int]string{}
	for rank, err := range failures {
		if err != nil {
			rests[rank] = afterRank(rank, err)
			texts[rank] = rests[rank].Error()
		}
	}
	var folded []error
	for _, alike := range ranklist.Fold(texts) {
		folded = append(folded, fmt.Errorf("%s%w", ranklist.Format(alike.Ranks...), rests[alike.Ranks[0]]))
	}
	return folded
}

// afterRank returns the rank's failure as it reads after the rank's name. A finding that opens with that name does not repeat it.
func afterRank(rank int, failure error) error {
	found, ok := errors.AsType[*finding.Error](failure)
	if ok && found.OpensWithRanks && slices.Equal(found.Ranks, []int{rank}) && isOnly(failure, found) {
		return ccl.Errorf(failure, "%w", found.Err)
	}
	return fmt.Errorf(": %w", failure)
}

// isOnly reports whether err is the finding, or an [errors.Join] of nothing else.
func isOnly(err error, found *finding.Error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && len(joined.Unwrap()) == 1 {
		return isOnly(joined.Unwrap()[0], found)
	}
	return err == error(found) //nolint:errorlint // it is the wrapping that matters
}
