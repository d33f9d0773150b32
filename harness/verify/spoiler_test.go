package verify_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/mock"
)

// aftermath is a rank's whole allocation around one group of calls.
type aftermath struct {
	// Call is the first of the group.
	ccl.Call
	// round counts the groups before this one.
	round         int
	before, after []byte
}

func (a aftermath) input() []byte     { return a.before[a.Send.Offset:][:a.Send.Size] }
func (a aftermath) oldOutput() []byte { return a.before[a.Recv.Offset:][:a.Recv.Size] }
func (a aftermath) output() []byte    { return a.after[a.Recv.Offset:][:a.Recv.Size] }

// A fault changes the memory after a group of calls.
type fault func(aftermath)

// spoiler is a mock device with a fault planted in it, and perhaps without its guarantees.
type spoiler struct {
	ccl.Device
	fault           fault
	hasNoGuarantees bool
	// allocation is the latest.
	allocation ccl.Buffer
	rounds     int
}

func (s *spoiler) Info() ccl.Info {
	info := s.Device.Info()
	if s.hasNoGuarantees {
		info.Capabilities = ccl.Declare(ccl.Kinds(), ccl.DTypes(), ccl.Ops())
	}
	return info
}

func (s *spoiler) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	buffer, err := s.Device.Alloc(at, size)
	s.allocation = buffer
	return buffer, err
}

func (s *spoiler) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	if s.fault == nil {
		return s.Device.Enqueue(ctx, calls...)
	}
	a := aftermath{Call: calls[0], round: s.rounds, before: make([]byte, s.allocation.Size), after: make([]byte, s.allocation.Size)}
	s.rounds++
	if err := s.Read(s.allocation, a.before); err != nil {
		return err
	}
	if err := s.Device.Enqueue(ctx, calls...); err != nil {
		return err
	}
	if err := s.Sync(ctx, a.Stream); err != nil {
		return err
	}
	if err := s.Read(s.allocation, a.after); err != nil {
		return err
	}
	s.fault(a)
	return s.Write(s.allocation, a.after)
}

// rankWith is a mock rank with another device.
type rankWith struct {
	*mock.Rank
	device ccl.Device
}

func (r rankWith) Device() ccl.Device { return r.device }

// runnerOn returns a runner that uses the device in place of the rank's own.
func runnerOn(r *mock.Rank, device ccl.Device) *verify.Runner {
	return verify.NewRunner(rankWith{Rank: r, device: device}, 7)
}

func parse(t *testing.T, text string) verify.Program {
	t.Helper()
	program, err := verify.ParseProgram(text)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return program
}

// onRanks runs the body on so many mock ranks. It must succeed on all.
func onRanks(t *testing.T, ranks int, body func(*mock.Rank) error) {
	t.Helper()
	NewWithT(t).Expect(mock.Run(t.Context(), ranks, body)).To(Succeed())
}

// faultyRank is the one of three that has an experiment's fault.
const faultyRank = 1

// experiment is a sweep of one program on three ranks.
type experiment struct {
	program         string
	fault           fault
	hasNoGuarantees bool
	// adjust, if set, is given each rank's runner and its device without the fault.
	adjust func(*verify.Runner, ccl.Device)
}

// result is what one rank made of an experiment.
type result struct {
	verify.Outcome
	findings []string
}

func (e experiment) run(t *testing.T) []result {
	t.Helper()
	program := parse(t, e.program)
	results := make([]result, 3)
	onRanks(t, len(results), func(r *mock.Rank) error {
		device := &spoiler{Device: r.Device(), hasNoGuarantees: e.hasNoGuarantees}
		if r.ID() == faultyRank {
			device.fault = e.fault
		}
		own := &results[r.ID()]
		runner := runnerOn(r, device)
		runner.Finding = func(text string) { own.findings = append(own.findings, text) }
		if e.adjust != nil {
			e.adjust(runner, r.Device())
		}
		outcome, err := runner.Sweep(program)
		own.Outcome = outcome
		return errors.Join(err, runner.Close())
	})
	return results
}

// withoutFault returns the experiment's correct twin.
func (e experiment) withoutFault() experiment {
	e.fault = nil
	return e
}
