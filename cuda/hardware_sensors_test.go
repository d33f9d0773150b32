//go:build linux && cgo

package cuda_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/verdict"
)

// These tests ask whether NVML is read rightly. Whether the GPU is healthy is for the specs to say.

func (r *hardwareRank) health() ccl.Health {
	r.t.Helper()
	if !r.device.Info().Capabilities.Has(ccl.HealthReadings) {
		r.t.Fatalf("NVML cannot be used: %s", strings.Join(r.inventory.Warnings, "; "))
	}
	return r.device.Extras().Health()
}

func TestHardwareSensorsDescribeTheRanksOwnGPU(t *testing.T) {
	onHardware(t, 1, func(r *hardwareRank) {
		g, h := NewWithT(t), r.health()
		for field, reading := range reflect.ValueOf(h).Fields() {
			t.Logf("%s: %+v", field.Name, reading)
			g.Expect(reading.Interface()).To(HaveField("Failure", BeEmpty()), field.Name)
		}
		g.Expect(h.Driver.Value).NotTo(BeEmpty(), "the driver's version")
		g.Expect(h.Model.Value).To(Equal(r.device.Info().Name), "NVML's name for the GPU, against CUDA's")
		g.Expect(h.GPUs.Value).To(BeNumerically(">=", len(r.inventory.GPUs)), "NVML's count of GPUs, against CUDA's")
		if h.Temperature.Supported {
			// Newer GPUs also have limits that are offsets from a maximum, and so are near zero.
			g.Expect(h.Temperature.Value.Slowdown).To(BeNumerically("~", 95, 35), "the slowdown threshold in degrees Celsius")
			g.Expect(h.Temperature.Value.Now).To(BeNumerically("~", 60, 59), "the temperature in degrees Celsius")
		}
		if h.PCIe.Supported {
			g.Expect([]int{h.PCIe.Value.Now, h.PCIe.Value.Max}).To(HaveEach(BeElementOf(1, 2, 4, 8, 12, 16, 32)), "PCIe lanes")
		}
		if h.PCIeGeneration.Supported {
			g.Expect([]int{h.PCIeGeneration.Value.Now, h.PCIeGeneration.Value.Max}).To(HaveEach(BeElementOf(1, 2, 3, 4, 5, 6, 7)), "PCIe generations")
		}
		if h.Power.Supported {
			g.Expect(h.Power.Value).To(BeNumerically("~", 1000, 999), "the power in watts")
		}
		if h.Clocks.Supported {
			g.Expect([]int{h.Clocks.Value.SM, h.Clocks.Value.Memory}).To(HaveEach(BeNumerically("~", 10_000, 9_950)), "the clocks in MHz")
		}
	})
}

func TestHardwarePCIAddressIsThatOfSysfs(t *testing.T) {
	onHardware(t, 1, func(r *hardwareRank) {
		info := r.device.Info()
		t.Logf("at %q, with the serial number %q and the VBIOS %q", info.PCIAddress, info.Serial, info.Firmware)
		NewWithT(t).Expect(info.PCIAddress).To(MatchRegexp(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.0$`))
		if verdict.IsMock(info.Name) { // it is on no bus, and some other device may have that address
			return
		}
		vendor, err := os.ReadFile(filepath.Join("/sys/bus/pci/devices", info.PCIAddress, "vendor"))
		if err != nil {
			r.skip("sysfs does not show the GPU: " + err.Error())
		}
		NewWithT(t).Expect(string(vendor)).To(Equal("0x10de\n"))
	})
}

func TestHardwareFreeMemoryFollowsAnAllocation(t *testing.T) {
	onHardware(t, 1, func(r *hardwareRank) {
		const mib, slack = 256, 64
		free := func() int { return int(r.health().FreeMemory.Value >> 20) }
		if !r.health().FreeMemory.Supported {
			r.skip("the GPU does not report its free memory")
		}
		g, before := NewWithT(t), free()
		buffer := must(r.device.Alloc(ccl.Local, mib<<20))
		g.Expect(before-free()).To(BeNumerically("~", mib, slack), "MiB in use after an allocation")
		r.check(r.device.Free(buffer))
		g.Expect(before-free()).To(BeNumerically("~", 0, slack), "MiB still in use after it was freed")
	})
}

func TestHardwareHasCountersForEachActiveNVLink(t *testing.T) {
	onHardware(t, 1, func(r *hardwareRank) {
		links := r.health().Links.Value
		if !slices.ContainsFunc(links, func(link ccl.Link) bool { return link.Active }) {
			r.skip("needs a GPU with an active NVLink")
		}
		for index, link := range links {
			if link.Active && (!link.Errors.Supported || link.Errors.Failure != "") {
				t.Errorf("NVLink %d is up, and its error counters cannot be read: %+v", index, link.Errors)
			}
		}
	})
}

func TestHardwareWatchIsQuietDuringCorrectCalls(t *testing.T) {
	onHardware(t, 2, func(r *hardwareRank) {
		g := NewWithT(t)
		g.Expect(r.inventory.Incidents).NotTo(BeNil(), "there is no watch: %s", r.inventory.Warnings)
		comm, stream := r.join("world"), r.newStream()
		for range 3 {
			r.expectWorking(comm, stream)
			began := time.Now()
			incidents := r.inventory.Incidents()
			t.Logf("a poll of %d GPUs took %s, and gave %+v", len(r.inventory.GPUs), time.Since(began), incidents)
			g.Expect(incidents).NotTo(ContainElement(HaveField("Benign", false)))
		}
		r.check(r.device.Destroy(t.Context(), comm))
	})
}

func TestHardwareWatchCoversEveryGPU(t *testing.T) {
	onHardware(t, 1, func(r *hardwareRank) {
		for _, warning := range r.inventory.Warnings {
			if strings.HasSuffix(warning, "not supported, or not permitted") { // as in some sandboxes
				r.skip(warning)
			}
		}
		NewWithT(t).Expect(r.inventory.Warnings).To(BeEmpty())
	})
}
