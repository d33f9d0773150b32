package harness

import (
	"context"
	"fmt"
	"slices"

	"github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/harness/internal/worker"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Rank is one process's view of its world while a body runs. Package ops takes it.
//
// When the body returns, its tensors are freed. Any other buffer, stream or
// communicator that it has made and not released then fails the spec.
type Rank struct {
	session   *worker.Session
	unchecked bool
}

// ID is the rank's number, from 0.
func (r *Rank) ID() int { return r.session.Comm.Rank }

// Size is the number of ranks.
func (r *Rank) Size() int { return r.session.Comm.Size }

// Seed is the run's seed: the same on every rank, and part of a failure's replay command.
func (r *Rank) Seed() int64 { return r.session.Seed }

// Context ends when the body does, or when the driver gives up on it.
func (r *Rank) Context() context.Context { return r.session.Context }

// Device is the rank's device. Use it from the body's own goroutine.
func (r *Rank) Device() ccl.Device { return r.session.Device }

// Comm is the communicator of all ranks. It outlives the body; if that releases it, the ranks are replaced.
func (r *Rank) Comm() ccl.Comm { return r.session.Comm }

// KeptComm is [ccl.Join] for a communicator that later bodies may use again, since forming one takes seconds on GPUs.
// Its members give the same name, and always the same rank and size. It is destroyed when the ranks are shut down.
func (r *Rank) KeptComm(name string, rank, size int) (ccl.Comm, error) {
	return r.session.KeptComm(name, rank, size)
}

// Stream is a stream for the body's calls. It too outlives the body.
func (r *Rank) Stream() ccl.Stream { return r.session.Stream }

// Store is shared by the ranks, and is empty when the body starts.
func (r *Rank) Store() ccl.Store { return r.session.Store }

// Seat says where the rank's process is in the job.
// Its rank there differs from [Rank.ID] while a failure is rerun on subgroups.
func (r *Rank) Seat() ccl.Seat { return r.session.Seat }

// Peer is what package group's registries and rings start from.
func (r *Rank) Peer() *group.Peer { return r.session.Peer }

// Trace returns the log of the body's calls, which starts at the first call of this.
func (r *Rank) Trace() *trace.Log { return r.session.Trace() }

// Supports reports whether every rank's device declares all the capabilities, for a body that sweeps over several.
func (r *Rank) Supports(capabilities ...ccl.Capability) bool {
	isUneven := func(c ccl.Capability) bool { return slices.Contains(r.session.Uneven, c.String()) }
	return r.Device().Info().Require(capabilities...) == nil && !slices.ContainsFunc(capabilities, isUneven)
}

// Tensors makes tensors on the rank's device.
func (r *Rank) Tensors() *tensor.Scope { return r.session.Tensors }

// Tensor is [tensor.Scope.Of], failing the spec on an error.
func (r *Rank) Tensor(values any, shape ...int) *tensor.Tensor {
	return r.must(r.Tensors().Of(values, shape...))
}

// TensorAs is [tensor.Scope.As], failing the spec on an error.
func (r *Rank) TensorAs(dtype ccl.DType, values any, shape ...int) *tensor.Tensor {
	return r.must(r.Tensors().As(dtype, values, shape...))
}

func (r *Rank) must(t *tensor.Tensor, err error) *tensor.Tensor {
	if err != nil {
		r.Fail("making a tensor: " + err.Error())
	}
	return t
}

// CheckOps turns the op checker on or off, which all ranks must do alike. Each body starts with it on.
func (r *Rank) CheckOps(on bool) { r.unchecked = !on }

// Checker is the op checker, or nil while that is off.
func (r *Rank) Checker() *trace.Checker {
	if r.unchecked {
		return nil
	}
	return r.session.Checker
}

// ExpectError asserts that err matches want, as in Gomega's MatchError, on the listed
// ranks, and is nil on the others. With none listed, it must match on all.
//
// It also says that this error is meant. A body fails if the device or the op checker has
// returned any other [ccl.ErrMisuse], whatever became of that. So err must be that error, or be made from it.
func (r *Rank) ExpectError(err error, want any, onRanks ...int) {
	for _, rank := range onRanks {
		if rank < 0 || rank >= r.Size() {
			r.Fail(fmt.Sprintf("an error is expected on rank %d, but there are %d ranks", rank, r.Size()))
		}
	}
	if err != nil {
		r.session.Expect(err)
	}
	switch {
	case len(onRanks) > 0 && !slices.Contains(onRanks, r.ID()):
		gomega.ExpectWithOffset(1, err).NotTo(gomega.HaveOccurred())
	case err == nil:
		r.Fail(fmt.Sprintf("expected an error, and got none (want: %v)", want))
	default:
		gomega.ExpectWithOffset(1, err).To(gomega.MatchError(want)) //nolint:ginkgolinter // Gomega checks the type of want
	}
}

// By names the step that follows, for failure messages. It counts as progress.
func (r *Rank) By(step string) { r.session.By(step) }

// Skip ends the body and skips the spec. For something that a world lacks, prefer a [Requirement].
func (r *Rank) Skip(reason string) { r.session.Skip(protocol.Skipped, reason) }

// Unsupported ends the body, and counts the spec as unsupported. It is for a lack that shows only on the rank.
func (r *Rank) Unsupported(lack string) { r.session.Skip(protocol.Unsupported, lack) }

// Declined ends the body, and counts the spec as not run, because the library did not do what the body forced on it.
// That prevents no pass.
func (r *Rank) Declined(reason string) {
	r.session.Remark(verdict.NotRunRemark, reason)
	r.session.Skip(protocol.Declined, reason)
}

// KnownDefect reports that the body has met a [ccl.Defect] of the library, and goes on. If nothing else
// is wrong the spec ends as a known defect, which fails only with the fail-on-known-defects setting.
func (r *Rank) KnownDefect(description string) { r.session.Remark(verdict.DefectRemark, description) }

// Finding reports something odd that the device never promised not to do. The spec still passes.
func (r *Rank) Finding(text string) { r.session.Remark(verdict.Finding, text) }

// NotChecked reports a case of a sweep whose result cannot be judged.
func (r *Rank) NotChecked(text string) { r.session.Remark(verdict.NotChecked, text) }

// NotRun reports a case of a sweep that was left out.
// If the body then skips, the whole spec counts as not run for lack of memory.
func (r *Rank) NotRun(text string) { r.session.Remark(verdict.NotRunRemark, text) }

// FailReplayedBy is [Rank.Fail] for a failure that shows sooner with these settings, which its replay command then has.
func (r *Rank) FailReplayedBy(message string, settings map[string]string) {
	r.session.FailReplayedBy(message, settings)
}

// Crash kills the rank's process with SIGKILL, to test how the others take it. That alone does not fail the spec.
func (r *Rank) Crash() { r.session.Crash() }

// Fail fails the spec and ends the goroutine.
func (r *Rank) Fail(message string) { r.session.Fail(message) }

// Errorf fails the spec and lets the body go on.
func (r *Rank) Errorf(format string, args ...any) { r.session.Error(fmt.Sprintf(format, args...)) }

// Go runs do on a goroutine, and keeps the body from ending before that has. Prefer it to a go
// statement, whose assertions may come too late.
func (r *Rank) Go(do func()) { r.session.Go(do) }

// Cleanup runs do when the body has ended, however it ends, last in first out.
func (r *Rank) Cleanup(do func()) { r.session.Cleanup(do) }
