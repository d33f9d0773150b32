//go:build linux && cgo

package main

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestEachUnhealthyStateFailsItsSpecOnItsRank(t *testing.T) {
	t.Parallel()
	const health = "run --backends nccl --label-filter area:health --ranks "
	NewWithT(t).Expect(onMock(t, "", "", health+"3")).To(ends(0, `13 passed, 0 failed, 10 unsupported;`))
	for fault, spec := range map[string]string{
		"other-model": "same model", "ecc": "ECC", "remap-pending": "row remap", "remap-failed": "row remap", "throttled": "throttled",
		"hot": "temperature", "narrow-pcie": "full width", "slow-pcie": "PCIe generation", "nvlink-down": "NVLinks are up", "slowed": "throttled",
		"fabric-stuck": "fabric", "fabric-failed": "fabric", "memory-leak": "memory back",
	} {
		t.Run(fault, func(t *testing.T) {
			ranks := "2"
			if fault == "other-model" { // only a majority can say which model is the odd one
				ranks = "3"
			}
			result := onMock(t, "--mock-fault "+fault+":gpu=1", "", health+ranks, "--focus", spec)
			NewWithT(t).Expect(result).To(ends(4, `0 failed, 1 unhealthy;`, `failed on 1 rank\n +rank 1 \(\S+, GPU-0001`))
			expectFailures(t, "health/"+fault, result)
		})
	}
	NewWithT(t).Expect(onMock(t, "--mock-fault no-sensors:gpu=1", "", health+"3")).To(ends(0, `3 passed, 0 failed, 20 unsupported;`))
}

func TestWhatAHealthyGPUMayReportFailsNothing(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"nvlink-errors", "nvlink5-errors", "nvlink-reset", "nvlink-crc", "clock-change"} {
		t.Run(state, func(t *testing.T) {
			result := onMock(t, "--mock-fault "+state+":gpu=1", "", "run --backends nccl --ranks 2 --focus NVLinks|throttled")
			NewWithT(t).Expect(result).To(ends(0, `3 passed, 0 failed;`))
		})
	}
}

func TestAFewCRCErrorsAreShownButNotAfterEverySpec(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	result := onMock(t, "--mock-fault nvlink-crc:gpu=1,link=2", "", "run --backends nccl --ranks 2 --label-filter area:ops||area:health")
	g.Expect(result).To(ends(0, `GPU-0001\S+: NVLink CRC errors have risen by \d+ in this run, lately on NVLink 2;.*does not fail the run`))
	g.Expect(strings.Count(result.Output, "CRC errors have risen")).To(BeNumerically("<=", 2))
}

// The watch reports a fault once, with the first spec. So the second is failed by its own check.
func TestABadNVLinkFailsTheSpecThatWasRunningAndItsOwn(t *testing.T) {
	t.Parallel()
	for state, counter := range map[string]string{
		"nvlink-rising": "replay errors", "nvlink-recovery": "recovery errors", "nvlink-crc-storm": "flit CRC errors", "nvlink5-rising": "symbol errors",
	} {
		t.Run(state, func(t *testing.T) {
			fault := `NVLink 2: ` + counter + ` rose by \d+`
			result := onMock(t, "--mock-fault "+state+":gpu=1,link=2", "", "run --backends nccl --ranks 2 --focus reduce.sum|error.counters")
			NewWithT(t).Expect(result).To(ends(4, `0 passed, 0 failed, 2 unhealthy`, `suspect: rank 1 `,
				`UNHEALTHY: .* reduce sum.*\n.*\n +GPU-0001\S+: `+fault,
				`UNHEALTHY: .* error counters.*\n.*failed on 1 rank\n +rank 1 \(\S+, GPU-0001.*\n.*`+fault))
			expectFailures(t, "health/"+state, result)
		})
	}
}

func TestAFaultThatAHealthSpecAndTheWatchBothSeeIsNoWrongResult(t *testing.T) {
	t.Parallel()
	result := onMock(t, "--mock-fault nvlink-rising:gpu=1", "", "run --backends nccl --ranks 2 --focus error.counters")
	NewWithT(t).Expect(result).To(ends(4, `0 failed, 1 unhealthy`, `suspect: rank 1 `))
}

func TestAnIncidentIsAttachedToTheSpecThatWasRunning(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const twoSpecs = "run --backends nccl --ranks 2 --focus reduce.(sum|mean)"
	result := onMock(t, "--mock-fault xid:gpu=1", "", twoSpecs)
	g.Expect(result).To(ends(4, `1 passed, 0 failed, 1 unhealthy`, `UNHEALTHY: .* reduce sum.*\n.*\n +GPU-0001\S+: Xid 79`, `suspect: rank 1 `))
	expectFailures(t, "health/xid", result)
	g.Expect(onMock(t, "--mock-fault xid:gpu=1", "", twoSpecs+" --known-failures sum=flaky")).To(ends(4, `Xid 79`))
	g.Expect(onMock(t, "--mock-fault xid:gpu=1,xid=31", "", twoSpecs)).To(ends(0, `(?s)reduce sum.*Xid 31 \(which a program can cause\)`))
}
