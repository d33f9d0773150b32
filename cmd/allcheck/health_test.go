//go:build linux && cgo

package main

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestEachUnhealthyStateFailsItsSpecOnItsRank(t *testing.T) {
	const health = "run --backends nccl --ranks 3 --label-filter area:health"
	NewWithT(t).Expect(onMock(t, "", "", health)).To(ends(0, `12 passed, 0 failed;`))
	for fault, spec := range map[string]string{
		"other-model": "same model", "ecc": "ECC", "remap-pending": "row remap", "remap-failed": "row remap", "throttled": "throttled",
		"hot": "temperature", "narrow-pcie": "PCIe", "nvlink-down": "NVLinks are up", "nvlink-errors": "NVLinks have counted",
		"fabric-stuck": "fabric", "fabric-failed": "fabric", "memory-leak": "memory back",
	} {
		t.Run(fault, func(t *testing.T) {
			NewWithT(t).Expect(onMock(t, "--mock-fault "+fault+":gpu=1", "", health+" --focus "+strings.ReplaceAll(spec, " ", "."))).
				To(ends(4, `0 failed, 1 unhealthy;`, `failed on 1 rank\n +rank 1 \(\S+, GPU-0001`))
		})
	}
	NewWithT(t).Expect(onMock(t, "--mock-fault no-sensors:gpu=1", "", health)).To(ends(0, `3 passed, 0 failed, 9 unsupported;`))
}

func TestAnIncidentIsAttachedToTheSpecThatWasRunning(t *testing.T) {
	g := NewWithT(t)
	const twoSpecs = "run --backends nccl --ranks 2 --focus reduce.(sum|mean)"
	g.Expect(onMock(t, "--mock-fault xid:gpu=1", "", twoSpecs)).
		To(ends(4, `1 passed, 0 failed, 1 unhealthy`, `UNHEALTHY: .* reduce sum.*\n.*\n +GPU-0001\S+: Xid 79`, `suspect: rank 1 `))
	g.Expect(onMock(t, "--mock-fault xid:gpu=1", "", twoSpecs+" --known-failures sum=flaky")).To(ends(4, `Xid 79`))
	g.Expect(onMock(t, "--mock-fault xid:gpu=1,xid=31", "", twoSpecs)).To(ends(0, `(?s)reduce sum.*Xid 31 \(which a program can cause\)`))
}
