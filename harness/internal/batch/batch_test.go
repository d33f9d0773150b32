package batch_test

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/batch"
	"github.com/allcheck/allcheck/harness/trace"
)

// preparer counts the groups that it issues in batches.
type preparer struct {
	ccl.Device
	issued int
	err    error
}

func (p *preparer) PrepareBatch(groups [][]ccl.Call) (func(context.Context) error, error) {
	return func(context.Context) error {
		p.issued += len(groups)
		return p.err
	}, nil
}

// wrapper is a user's device around another. It counts the groups that it sees.
type wrapper struct {
	ccl.Device
	seen int
	err  error
}

func (w *wrapper) Enqueue(context.Context, ...ccl.Call) error {
	w.seen++
	return w.err
}

var stream = ccl.Stream{Handle: 7}

// issueTwoGroups does so on the device as a rank has it, behind a recorder.
func issueTwoGroups(t *testing.T, device ccl.Device) (trace.Summary, error) {
	recorder := trace.NewRecorder(nil)
	group := []ccl.Call{{Kind: ccl.Barrier, Stream: stream}}
	issue, err := batch.Prepare(recorder.Device(device), [][]ccl.Call{group, group})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	err = issue(t.Context())
	return recorder.Summary(), err
}

func TestADevicesOwnBatchIsUsedAndRecorded(t *testing.T) {
	g := NewWithT(t)
	device := &preparer{}
	g.Expect(issueTwoGroups(t, device)).To(HaveField("Unsynced", ConsistOf(stream)))
	g.Expect(device.issued).To(Equal(2))

	summary, err := issueTwoGroups(t, &preparer{err: ccl.ErrRemote})
	g.Expect([]error{err, summary.Err}).To(HaveEach(MatchError(ccl.ErrRemote)))
}

func TestAWrapperSeesEveryGroupUpToAFailure(t *testing.T) {
	g := NewWithT(t)
	inner := &preparer{}
	outer := &wrapper{Device: inner}
	g.Expect(issueTwoGroups(t, outer)).Error().NotTo(HaveOccurred())
	g.Expect([]int{outer.seen, inner.issued}).To(Equal([]int{2, 0}))

	failing := &wrapper{Device: inner, err: ccl.ErrRemote}
	_, err := issueTwoGroups(t, failing)
	g.Expect(err).To(MatchError(ccl.ErrRemote))
	g.Expect(failing.seen).To(Equal(1))
}
