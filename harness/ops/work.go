package ops

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// work is one use of an op, from its plan to its result.
type work struct {
	rank  Rank
	call  trace.Call
	steps []step
	// transfer is nil for a collective.
	transfer *transfer
	// announced is nil until the work is issued, and while the op checker is off.
	announced *trace.Announcement
	// isHeld is set while the work waits for the end of its group, and groupErr if that then failed.
	isHeld   bool
	groupErr error
}

func (w *work) String() string { return fmt.Sprintf("%s, started at %s", w.call.Text, w.call.Site) }

// addStep plans the op for one more tensor. It refuses a call that the device would, while the other ranks know nothing of it yet.
func (w *work) addStep(o op, t *tensor.Tensor) error {
	input, err := t.Contiguous()
	if err != nil {
		return err
	}
	planned, err := o.plan(w.rank, input)
	if err != nil {
		return err
	}
	if err := w.rank.Tensors().Device().Info().Takes(planned.call); err != nil {
		return fmt.Errorf("%s: %w", w.call.Text, err)
	}
	w.steps = append(w.steps, planned)
	return planned.call.Validate()
}

// start leaves the work to the rank's open group, or else issues it. It then makes the calls one by one, as the blocking form on another rank does.
func (w *work) start() error {
	if open := openGroupOf(w.rank); open != nil {
		open.hold(w)
		return nil
	}
	if err := (batch{w}).announce(); err != nil {
		return err
	}
	for _, planned := range w.steps {
		if err := w.rank.Tensors().Device().Enqueue(w.rank.Context(), planned.call); err != nil {
			w.announced.Close()
			return err
		}
	}
	return nil
}

func (w *work) announce() error {
	var err error
	checker := w.rank.Checker()
	if w.transfer == nil {
		w.announced, err = checker.Announce(w.rank.Context(), w.call)
	} else {
		w.announced, err = checker.AnnounceTransfer(w.rank.Context(), w.call, w.transfer.kind, w.transfer.peer)
	}
	return err
}

// agreeEarly compares the ranks' calls, unless the device is strict. Any other may hang on calls that differ.
// A strict one also names a deadlock or a missing call at once, which a wait in the checker would turn into a timeout.
func (w *work) agreeEarly() error {
	if w.rank.Tensors().Device().Info().Capabilities.Has(ccl.Strict) {
		return nil
	}
	return w.announced.Agree(w.rank.Context())
}

// wait returns the result of each step, when the calls have completed and are known to agree with the other ranks'.
func (w *work) wait() ([]*tensor.Tensor, error) {
	if w.groupErr != nil {
		return nil, fmt.Errorf("%s, was not issued, because its group failed: %w", w, w.groupErr)
	}
	defer w.announced.Close()
	if err := w.agreeEarly(); err != nil {
		return nil, err
	}
	if err := w.rank.Tensors().Device().Sync(w.rank.Context(), w.rank.Stream()); err != nil {
		return nil, err
	}
	if err := w.announced.Agree(w.rank.Context()); err != nil {
		return nil, err
	}
	results := make([]*tensor.Tensor, len(w.steps))
	for i, completed := range w.steps {
		var err error
		results[i], err = completed.result()
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// batch is work that is issued together.
type batch []*work

// announce tells the op checker of all the work.
func (b batch) announce() error {
	if err := b.checkTransfersWithSelf(); err != nil {
		return err
	}
	for _, w := range b {
		if err := w.announce(); err != nil {
			b.close()
			return err
		}
	}
	return nil
}

// enqueue makes all the calls as one group.
func (b batch) enqueue(r Rank) error {
	var calls []ccl.Call
	for _, w := range b {
		for _, planned := range w.steps {
			calls = append(calls, planned.call)
		}
	}
	if len(calls) == 0 {
		return nil
	}
	return r.Tensors().Device().Enqueue(r.Context(), calls...)
}

// close tells the op checker that none of the work needs a Wait any more.
func (b batch) close() {
	for _, w := range b {
		w.announced.Close()
	}
}
