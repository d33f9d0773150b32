//go:build cgo

package verify_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/kernels"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/kerneltest"
	"github.com/allcheck/allcheck/mock"
)

// largeSum is too large to be left to the host, and rounds, so that its digests are compared.
const largeSum = "all-reduce sum float32 inexact count=20001 recv-offset=1"

// afterEach returns the host's build, with a fault that follows each launch of one kernel.
func afterEach(kernel kernels.Kernel, spoil func(kerneltest.Launch)) kerneltest.Engine {
	return func(l kerneltest.Launch) error {
		err := kerneltest.HostBuild(l)
		if l.Kernel == kernel {
			spoil(l)
		}
		return err
	}
}

// Where the fields of a check's answer are in its job.
const (
	wrongAt       = 8
	firstWrongAt  = 16
	firstDigestAt = 48
)

func changingAnswer(at int, change func(uint64) uint64) kerneltest.Engine {
	return afterEach(kernels.Check, func(l kerneltest.Launch) {
		binary.LittleEndian.PutUint64(l.Job[at:], change(binary.LittleEndian.Uint64(l.Job[at:])))
	})
}

type faultyKernels struct {
	name   string
	engine kerneltest.Engine
}

func kernelFaults() []faultyKernels {
	return []faultyKernels{
		{"misses every error", changingAnswer(wrongAt, func(uint64) uint64 { return 0 })},
		{"misplaces the first error", changingAnswer(firstWrongAt, func(first uint64) uint64 { return first &^ 511 })},
		{"finds errors that are not there", afterEach(kernels.Check, func(l kerneltest.Launch) {
			l.Job[wrongAt]++
			binary.LittleEndian.PutUint64(l.Job[firstWrongAt:], 600)
		})},
		{"answers nonsense", changingAnswer(wrongAt, func(uint64) uint64 { return 1 << 63 })},
		{"gives a wrong digest", changingAnswer(firstDigestAt, func(digest uint64) uint64 { return digest + 1 })},
		{"checks nothing", func(l kerneltest.Launch) error {
			if l.Kernel == kernels.Check {
				return nil
			}
			return kerneltest.HostBuild(l)
		}},
		{"fills wrongly", afterEach(kernels.Fill, func(l kerneltest.Launch) { l.Memory[len(l.Memory)-2] ^= 4 })},
	}
}

// kernelRun is what one rank made of some runs on a device with kernels.
type kernelRun struct {
	errs     []error
	findings []string
	device   *kerneltest.Device
}

// run makes a new runner on the device, and runs the program so many times. Before each, it calls prepare with its number.
func (k *kernelRun) run(r *mock.Rank, program verify.Program, times int, prepare func(int)) error {
	runner := runnerOn(r, k.device)
	runner.Finding = func(text string) { k.findings = append(k.findings, text) }
	for i, attempt := range program.Repeat(times) {
		if prepare != nil {
			prepare(i)
		}
		if err := runner.Run(attempt); err != nil {
			k.errs = append(k.errs, fmt.Errorf("run %d: %w", i, err))
		}
	}
	return runner.Close()
}

var gpuUUID = regexp.MustCompile(`\(\S*(GPU|MOCK)-[^)]*\)`)

func goldenLines(t *testing.T, name string, lines []string) {
	golden.Failure(t, name, gpuUUID.ReplaceAllString(strings.Join(lines, "\n"), "(UUID)"))
}

func flippingABit(a aftermath) { a.output()[len(a.output())-5] ^= 0x40 }

func TestKernelsThatFailTheirSelfTestLeaveTheWorkToTheHost(t *testing.T) {
	g, program := NewWithT(t), parse(t, largeSum)
	notLoading := faultyKernels{"does not load", func(kerneltest.Launch) error { return errors.New("loading the PTX: CUDA error 218") }}
	var reasons []string
	for _, faulty := range append(kernelFaults(), notLoading) {
		var k kernelRun
		onRanks(t, 1, func(r *mock.Rank) error {
			library := &spoiler{Device: r.Device()}
			k.device = &kerneltest.Device{Device: library, Engine: faulty.engine}
			firstErr := k.run(r, program, 2, nil)
			k.device.Launches, library.fault = 0, flippingABit
			return errors.Join(firstErr, k.run(r, program, 1, nil))
		})
		g.Expect(k.errs).To(ConsistOf(MatchError(ContainSubstring("1 of 20001 elements wrong"))), "only the library's fault fails: "+faulty.name)
		g.Expect(k.device.Launches).To(BeZero(), "a second runner tries them again: "+faulty.name)
		g.Expect(k.findings).To(Equal([]string{k.findings[0], k.findings[0]}), "each runner says why, once")
		reasons = append(reasons, faulty.name+": "+k.findings[0])
	}
	goldenLines(t, "kernels-self-test", reasons)
}

func TestKernelsThatGoWrongLaterAreCaughtByTheHostsSample(t *testing.T) {
	const goodRuns, runs = 3, 20
	g, program := NewWithT(t), parse(t, largeSum)
	var messages []string
	for _, faulty := range kernelFaults() {
		var k kernelRun
		launchesBeforeLast := 0
		onRanks(t, 1, func(r *mock.Rank) error {
			k.device = &kerneltest.Device{Device: r.Device(), Engine: kerneltest.HostBuild}
			return k.run(r, program, runs, func(i int) {
				if i == goodRuns {
					k.device.Engine = faulty.engine
				}
				launchesBeforeLast = k.device.Launches
			})
		})
		g.Expect(k.errs).To(And(Not(BeEmpty()), HaveEach(MatchError(verify.ErrWrong))), faulty.name)
		g.Expect(k.findings).To(HaveLen(1), faulty.name)
		g.Expect(k.device.Launches).To(Equal(launchesBeforeLast), "they are still used: "+faulty.name)
		messages = append(messages, faulty.name+": "+k.findings[0], "  "+errors.Join(k.errs...).Error())
	}
	goldenLines(t, "kernels-gone-wrong", messages)
}

func TestAWrongResultThatBlindKernelsMissIsCaughtByTheHostsSample(t *testing.T) {
	var k kernelRun
	onRanks(t, 1, func(r *mock.Rank) error {
		library := &spoiler{Device: r.Device()}
		k.device = &kerneltest.Device{Device: library, Engine: kerneltest.HostBuild}
		return k.run(r, parse(t, "broadcast int32 count=20001"), 19, func(i int) {
			if i == 1 {
				k.device.Engine, library.fault = kernelFaults()[0].engine, flippingABit
			}
		})
	})
	NewWithT(t).Expect(k.errs).To(HaveExactElements(
		MatchError(MatchRegexp(`^run 17: .* the kernel found no wrong element, and the host 1 wrong element from byte \d+$`)),
		MatchError(MatchRegexp(`^run 18: .* 1 of 20001 elements wrong`))))
}

func TestRightKernelsDoAllButTheSample(t *testing.T) {
	const runs, selfTest, probes = 35, 4, 3
	var k kernelRun
	onRanks(t, 1, func(r *mock.Rank) error {
		k.device = &kerneltest.Device{Device: r.Device(), Engine: kerneltest.HostBuild}
		return k.run(r, parse(t, "broadcast int32 count=20001"), runs, nil)
	})
	NewWithT(t).Expect(k.device.Launches, k.errs, k.findings).To(Equal(selfTest + 2*runs + probes))
}

func TestRanksAgreeOnDigestsWhereverEachChecks(t *testing.T) {
	const hostRank = 2
	program := parse(t, largeSum)
	for _, withFault := range []bool{false, true} {
		runs := make([]kernelRun, 3)
		onRanks(t, len(runs), func(r *mock.Rank) error {
			library, k := &spoiler{Device: r.Device()}, &runs[r.ID()]
			k.device = &kerneltest.Device{Device: library, Engine: kerneltest.HostBuild}
			if r.ID() == hostRank {
				k.device.Engine = func(kerneltest.Launch) error { return ccl.ErrUnsupported }
			}
			if withFault && r.ID() == faultyRank {
				library.fault = func(a aftermath) { a.output()[4*777] ^= 1 }
			}
			return k.run(r, program, 3, nil)
		})
		g := NewWithT(t)
		g.Expect(runs[0].errs, runs[0].findings, runs[hostRank].errs).To(BeEmpty())
		g.Expect(runs[hostRank].findings).To(HaveLen(1))
		if withFault {
			g.Expect(runs[faultyRank].errs).To(ContainElement(MatchError(ContainSubstring("bits differ from other ranks'"))))
		} else {
			g.Expect(runs[faultyRank].errs).To(BeEmpty())
		}
	}
}

func TestAFailureReadsTheSameWhoeverFoundIt(t *testing.T) {
	program := parse(t, "all-reduce sum int64 count=70000")
	messagesOn := func(engine kerneltest.Engine) string {
		var k kernelRun
		onRanks(t, 1, func(r *mock.Rank) error {
			library := &spoiler{Device: r.Device()}
			k.device = &kerneltest.Device{Device: library, Engine: engine}
			return k.run(r, program, 3, func(i int) {
				if i > 0 { // the first of these is no sample, and the second is
					library.fault = func(a aftermath) { copy(a.output()[8*69000:], a.oldOutput()[8*69000:]) }
				}
			})
		})
		return fmt.Sprint(k.errs)
	}
	byHost := messagesOn(func(kerneltest.Launch) error { return ccl.ErrUnsupported })
	NewWithT(t).Expect(messagesOn(kerneltest.HostBuild)).To(And(Equal(byHost), ContainSubstring("1000 of 70000 elements wrong, never written")))
}

func TestKernelsThatGoWrongFailATimedCopy(t *testing.T) {
	var timed error
	onRanks(t, 1, func(r *mock.Rank) error {
		device := &kerneltest.Device{Device: r.Device(), Engine: kerneltest.HostBuild}
		runner := runnerOn(r, device)
		device.Engine = kernelFaults()[0].engine
		_, timed = runner.TimeCopy(ccl.Host, ccl.Local, 100_000, 2)
		return runner.Close()
	})
	NewWithT(t).Expect(timed).To(And(MatchError(verify.ErrWrong), MatchError(ContainSubstring("where errors were planted"))))
}

func TestASelfTestThatNeverEndsIsTheDevicesError(t *testing.T) {
	var k kernelRun
	onRanks(t, 1, func(r *mock.Rank) error {
		library := &spoiler{Device: r.Device()}
		k.device = &kerneltest.Device{Device: library}
		var ofSelfTest ccl.Buffer
		k.device.Engine = func(kerneltest.Launch) error {
			ofSelfTest = library.allocation
			return ccl.Errorf(ccl.ErrTimeout, "gave up waiting (%w)", context.DeadlineExceeded)
		}
		return errors.Join(k.run(r, parse(t, "broadcast count=1"), 1, nil), library.Free(ofSelfTest))
	})
	NewWithT(t).Expect(k.errs, k.findings).To(ConsistOf(MatchError(ccl.ErrTimeout)))
}
