package suites

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
)

// value returns a sensor's value. A GPU that lacks the sensor makes the spec unsupported, and never passes it.
func value[T any](r *Rank, sensor string, reading ccl.Reading[T]) T {
	if !reading.Supported {
		r.Unsupported(fmt.Sprintf("%s does not report %s", r.Device().Info().Name, sensor))
	}
	ExpectWithOffset(1, reading.Failure).To(BeEmpty(), "reading %s", sensor)
	return reading.Value
}

// expectLikeTheOthers blames the ranks that differ from the commonest value or, in a tie, from rank 0's.
func expectLikeTheOthers[T comparable](r *Rank, sensor string, reading ccl.Reading[T]) {
	all := slices.DeleteFunc(fromAll(r, reading), func(other ccl.Reading[T]) bool { return !other.Supported || other.Failure != "" })
	own, counts := value(r, sensor, reading), map[T]int{}
	for _, other := range all {
		counts[other.Value]++
	}
	usual := slices.MaxFunc(all, func(a, b ccl.Reading[T]) int { return counts[a.Value] - counts[b.Value] }).Value
	if own != usual {
		r.Fail(fmt.Sprintf("%s is %v, and on most ranks it is %v", sensor, own, usual))
	}
}

func healthSpecs(w *World) {
	spec := func(text string, check func(*Rank, ccl.Health), more ...Requirement) {
		GinkgoHelper()
		It(text, w.OnRanks(func(r *Rank) { check(r, r.Device().Extras().Health()) }, append(more, Needs(ccl.HealthReadings))...))
	}

	spec("every rank has the same driver", func(r *Rank, h ccl.Health) {
		expectLikeTheOthers(r, "the driver's version", h.Driver)
		Expect(h.Driver.Value).NotTo(BeEmpty())
	})
	spec("the driver manages this GPU, and as many as on the other ranks' hosts", func(r *Rank, h ccl.Health) {
		expectLikeTheOthers(r, "the number of GPUs", h.GPUs)
		Expect(h.GPUs.Value).To(BeNumerically(">", int(r.Device().Info().Location)), "GPUs that the driver manages")
	})
	spec("every rank has the same model of GPU", func(r *Rank, h ccl.Health) {
		expectLikeTheOthers(r, "the model", h.Model)
	}, MinRanks(2))
	// This count too runs from the driver's load, but one is too many. DCGM's MonitorMemVolatileDbes also fails on any.
	spec("there are no uncorrectable ECC errors", func(r *Rank, h ccl.Health) {
		count := value(r, "ECC errors", h.UncorrectableECC)
		if count > 0 {
			r.Fail(fmt.Sprintf("there have been %d uncorrectable ECC errors since the driver was loaded, and a healthy GPU has none", count))
		}
	})
	spec("no row remap is pending or has failed", func(r *Rank, h ccl.Health) {
		switch remaps := value(r, "row remaps", h.RowRemaps); {
		case remaps.Failed:
			r.Fail("a row remap has failed: the GPU needs replacing")
		case remaps.Pending:
			r.Fail("a row remap is pending: the GPU needs a reset")
		}
	})
	spec("the clocks are not throttled by heat or power", func(r *Rank, h ccl.Health) {
		reasons := value(r, "throttle reasons", h.Throttling)
		if len(reasons) > 0 {
			r.Fail("the clocks are held down by: " + strings.Join(reasons, ", "))
		}
	})
	spec("the temperature is below the slowdown threshold", func(r *Rank, h ccl.Health) {
		temperature := value(r, "its temperature", h.Temperature)
		if temperature.Now >= temperature.Slowdown {
			r.Fail(fmt.Sprintf("the GPU is at %d degrees Celsius, and must be below %d, where it slows down", temperature.Now, temperature.Slowdown))
		}
	})
	spec("the PCIe link has its full width", func(r *Rank, h ccl.Health) {
		lanes := value(r, "its PCIe width", h.PCIe)
		if lanes.Now != lanes.Max {
			r.Fail(fmt.Sprintf("the PCIe link has %d lanes, and this GPU and slot can have %d", lanes.Now, lanes.Max))
		}
	})
	// Some models have inactive links by design, so only a peer can say how many should be up.
	spec("as many NVLinks are up as on any other rank", func(r *Rank, h ccl.Health) {
		most := slices.Max(mapped(fromAll(r, h.Links), func(links ccl.Reading[[]ccl.Link]) int { return len(active(links.Value)) }))
		own := active(value(r, "NVLink", h.Links))
		if most == 0 {
			r.Unsupported("no rank has an active NVLink")
		}
		if len(own) < most {
			r.Fail(fmt.Sprintf("%d NVLinks are up (numbers %v), and another rank's GPU has %d", len(own), own, most))
		}
	}, MinRanks(2))
	spec("the NVLinks' error counters rise no faster than a healthy link's", checkLinkErrors, Needs(ccl.AllGather))
	spec("the GPU has joined its fabric", func(r *Rank, h ccl.Health) {
		fabric := value(r, "a fabric", h.Fabric)
		if !fabric.Ready {
			r.Fail("the GPU has not joined its NVSwitch fabric: " + fabric.State)
		}
	})
	spec("teardown gives the GPU's memory back", checkMemoryReturns, Needs(ccl.Barrier))
}

// checkLinkErrors puts traffic on the links, since an idle one shows little. The reading that the spec began with
// is the latest from which a rise can be measured, so counts from before the run fail nothing.
func checkLinkErrors(r *Rank, _ ccl.Health) {
	const (
		blockBytes = 1 << 20
		rounds     = 8
	)
	gathered, err := r.Device().Alloc(ccl.Local, r.Size()*blockBytes)
	Expect(err).NotTo(HaveOccurred())
	gather := ccl.Call{Kind: ccl.AllGather, Send: gathered.Slice(r.ID()*blockBytes, blockBytes), Recv: gathered, Count: blockBytes, DType: ccl.Uint8}
	for range rounds {
		Expect(run(r, gather)).To(Succeed())
	}
	Expect(r.Device().Free(gathered)).To(Succeed())

	links := value(r, "NVLink", r.Device().Extras().Health().Links)
	if len(active(links)) == 0 {
		r.Unsupported("no NVLink is active")
	}
	var faults []string
	for _, index := range active(links) {
		fault := value(r, "NVLink errors", links[index].Faults)
		if fault != "" {
			faults = append(faults, fault)
		}
	}
	if len(faults) > 0 {
		r.Fail(strings.Join(faults, "\n"))
	}
}

func active(links []ccl.Link) (indexes []int) {
	for index, link := range links {
		if link.Active {
			indexes = append(indexes, index)
		}
	}
	return indexes
}
