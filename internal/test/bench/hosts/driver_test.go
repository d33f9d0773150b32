//go:build linux

package hosts

import (
	"context"
	"fmt"
	"runtime"
	"syscall"
	"time"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
	"github.com/allcheck/allcheck/internal/report"
)

// This file is the first host of a job whose others are simulated. Its driver and its ranks are real.

// simulatedVariable is set for that host's processes.
const simulatedVariable = "HOSTS_ARE_SIMULATED"

// runFirstHost is the whole life of such a process. The driver prints its figures, each for the whole job.
func runFirstHost() int {
	harness.EachWorld(declareParts)
	backend := ccl.Backend{
		Name:   "simulated",
		Survey: func(ccl.Settings) (ccl.Inventory, error) { return ccl.Inventory{GPUs: GPUs(0)}, nil },
		Open: func(_ context.Context, seat ccl.Seat) (ccl.Device, error) {
			return idleDevice{info: GPUs(0)[seat.LocalRank]}, nil
		},
	}
	status := cli.Program{Name: "hosts", Backends: []ccl.Backend{backend}}.Main()
	endPhase("ending")
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail
	fmt.Printf("figure %f cpu-ms\n", usedCPU().Seconds()*1e3)
	fmt.Printf("figure %d peak-KiB\n", usage.Maxrss)
	return status
}

// phaseBegan is the CPU time that the driver had used by the end of the last phase.
var phaseBegan time.Duration

func endPhase(name string) {
	now := usedCPU()
	fmt.Printf("figure %f %s-cpu-ms\n", (now-phaseBegan).Seconds()*1e3, name)
	phaseBegan = now
}

// rounds is how many specs run each body.
const rounds = 4

func declareParts(w *harness.World) {
	var bodies [Bodies]*harness.Body[struct{}, []time.Duration]
	for part := range Bodies {
		bodies[part] = harness.NewBody(w, func(r *harness.Rank, _ struct{}) []time.Duration {
			times, err := part.Play(r.Context(), r.Checker(), r.Seat().Rank)
			Expect(err).NotTo(HaveOccurred())
			return times
		})
	}
	run := func(part Body) func(ginkgo.SpecContext) {
		return func(ctx ginkgo.SpecContext) { bodies[part].Run(ctx, struct{}{}) }
	}
	ginkgo.Describe("healthy", ginkgo.Ordered, func() {
		ginkgo.It("has joined, and been surveyed", func() { endPhase("joining") })
		ginkgo.It("starts", run(Empty))
		ginkgo.It("has started", func() { endPhase("starting") })
		for round := range rounds {
			for _, part := range []Body{Empty, Ops, Timed} {
				ginkgo.It(fmt.Sprintf("plays part %d, round %d", part, round), run(part))
			}
		}
		ginkgo.It("has a bandwidth for each rank", func() { addPairs(w.Size()) })
		ginkgo.It("has run", func() {
			endPhase("specs")
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			fmt.Printf("figure %d live-KiB\n", (memory.HeapAlloc+memory.StackInuse)>>10)
		})
	})
	ginkgo.It("faulty", run(Faulty))
}

// addPairs gives the reports the figures of a copy between each GPU and its host.
func addPairs(ranks int) {
	var mark report.Mark
	for rank := range ranks {
		host := Name(rank / GPUsPerHost)
		mark.Pairs = append(mark.Pairs, report.Pair{
			Backend: "simulated", Ranks: ranks, What: "host-to-device", From: rank, To: rank, FromHost: host, ToHost: host, GBps: 50, Mock: true,
		})
	}
	ginkgo.AddReportEntry(report.MarkName, mark.Encode(), ginkgo.ReportEntryVisibilityNever)
}

// idleDevice can only be opened and closed, with a communicator and a stream.
type idleDevice struct {
	ccl.Device
	info ccl.Info
}

func (d idleDevice) Info() ccl.Info                        { return d.info }
func (idleDevice) Extras() ccl.Extras                      { return ccl.Extras{} }
func (idleDevice) NewStream() (ccl.Stream, error)          { return ccl.Stream{Handle: 1}, nil }
func (idleDevice) DestroyStream(ccl.Stream) error          { return nil }
func (idleDevice) NewID() (ccl.UniqueID, error)            { return ccl.UniqueID{}, nil }
func (idleDevice) Destroy(context.Context, ccl.Comm) error { return nil }
func (idleDevice) Close() error                            { return nil }

func (idleDevice) Connect(_ context.Context, _ ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	return ccl.Comm{Handle: 1, Rank: rank, Size: size}, nil
}
