//go:build linux && cgo

package cuda_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestHealthIsUnsupportedWhereNVMLIsOfNoUse(t *testing.T) {
	for want, nvml := range map[string]func(*testing.T) string{
		"NVML lacks nvmlInit_v2":            func(t *testing.T) string { return filepath.Join(libraries(t), "libcuda.so.1") },
		"NVML does not start: NVML error 9": func(t *testing.T) string { return testenv.CUDA(t, "lib/stubs/libnvidia-ml.so") },
	} {
		t.Run(want, func(t *testing.T) {
			folder := t.TempDir()
			check(os.Symlink(nvml(t), filepath.Join(folder, "libnvidia-ml.so.1")))
			if onDropIn(t, variant{path: folder + ":" + libraries(t)}) {
				return
			}
			g, d := NewWithT(t), open(t, nccl, 0, 1, nil)
			g.Expect(must(nccl.Survey(nil)).Warnings).To(ContainElement(And(ContainSubstring(want), Not(ContainSubstring("\n")))))
			g.Expect(d.Info().Capabilities.Has(ccl.HealthReadings)).To(BeFalse())
			g.Expect(d.Close()).To(Succeed())
		})
	}
}

func TestTheWatchReportsEachIncidentOnce(t *testing.T) {
	for fault, want := range map[string]string{
		"xid": "Xid 79", "ecc-rising": "uncorrectable ECC errors rose by 1", "lost": "stopped answering",
		"nvlink-rising:link=1":        "NVLink 1: replay errors rose by",
		"nvlink-recovery:link=3":      "NVLink 3: recovery errors rose by",
		"nvlink-crc-storm:link=2":     "NVLink 2: flit CRC errors rose by",
		"nvlink-fields-rising:link=1": "NVLink 1: replay errors rose by",
		"nvlink5-rising:link=2":       "NVLink 2: symbol errors rose by",
		"nvlink-crc":                  "NVLink CRC errors have risen by",
	} {
		t.Run(fault, func(t *testing.T) {
			if onDropIn(t, variant{fault: fault}) {
				return
			}
			g, inventory := NewWithT(t), must(nccl.Survey(nil))
			g.Expect(inventory.Incidents()).To(BeEmpty())
			g.Expect(tourOn(t, nccl, 1)).To(Succeed())
			g.Expect(inventory.Incidents()).To(HaveExactElements(And(HaveField("GPU", inventory.GPUs[0].UUID), HaveField("What", HavePrefix(want)),
				HaveField("Benign", fault == "nvlink-crc"))))
			g.Expect(inventory.Incidents()).To(BeEmpty())
		})
	}
}

func TestTheWatchIgnoresCountsFromBeforeItBegan(t *testing.T) {
	for _, fault := range []string{"nvlink-errors", "nvlink5-errors", "nvlink-reset", "ecc"} {
		t.Run(fault, func(t *testing.T) {
			if onDropIn(t, variant{fault: fault}) {
				return
			}
			g, inventory := NewWithT(t), must(nccl.Survey(nil))
			g.Expect(tourOn(t, nccl, 1)).To(Succeed())
			g.Expect(inventory.Incidents()).To(BeEmpty())
		})
	}
}

func TestAGPUWhoseXidsCannotBeWatchedIsNamed(t *testing.T) {
	if !onDropIn(t, variant{fault: "no-sensors:gpu=1"}) {
		NewWithT(t).Expect(must(nccl.Survey(nil)).Warnings).To(HaveExactElements(HavePrefix("Xid events are not watched on GPU-0001")))
	}
}

func TestEachReadingFollowsItsSensor(t *testing.T) {
	for fault, want := range map[string]OmegaMatcher{
		"throttled":    HaveField("Throttling.Value", Equal([]string{"hardware slowdown", "hardware thermal slowdown"})),
		"slowed":       And(HaveField("Throttling.Value", Equal([]string{"hardware slowdown"})), HaveField("Clocks.Value", ccl.Clocks{SM: 990, Memory: 2619})),
		"slow-pcie":    HaveField("PCIeGeneration.Value", ccl.Generation{Now: 3, Max: 5}),
		"idle-pcie":    And(HaveField("PCIeGeneration.Value", ccl.Generation{Now: 1, Max: 5, IsIdle: true}), HaveField("Power.Value", 70.0)),
		"narrow-slot":  HaveField("PCIe.Value", ccl.Lanes{Now: 8, Max: 8}),
		"clock-change": HaveField("Throttling", Equal(ccl.Reading[[]string]{Supported: true})),
		// The mock gives these counters in both of NVML's ways, and each is summed once.
		"nvlink-errors":  HaveField("Links.Value", And(HaveLen(4), ContainElement(HaveField("Errors.Value", BeEquivalentTo(1_000_019))))),
		"nvlink5-errors": HaveField("Links.Value", ContainElement(HaveField("Errors.Value", BeEquivalentTo(2)))),
		"fabric-stuck":   HaveField("Fabric.Value.State", ContainSubstring("fabric manager")),
		"fabric-failed":  HaveField("Fabric.Value.State", HavePrefix("registration failed")),
		"no-sensors":     And(HaveField("Throttling.Supported", BeFalse()), HaveField("Links.Supported", BeFalse()), HaveField("Driver.Supported", BeTrue())),
	} {
		t.Run(fault, func(t *testing.T) {
			if onDropIn(t, variant{fault: fault}) {
				return
			}
			d := open(t, hasty(), 0, 1, nil)
			NewWithT(t).Expect(d.Extras().Health()).To(want)
			check(d.Close())
		})
	}
}
