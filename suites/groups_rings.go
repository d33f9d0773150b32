package suites

import (
	"cmp"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/trace"
)

func worldLink(r *Rank) group.Link {
	return group.Link{Device: r.Device(), Comm: r.Comm(), Stream: r.Stream()}
}

// startRings starts rings of all ranks, with the wait and the all-reduces or with neither. They are closed when the body ends.
func startRings(r *Rank, count int, inStep bool) group.Rings {
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(r.Seat().Address, "127.0.0.1"), "0"))
	Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	config := group.RingConfig{Own: listener.Addr().String(), Rings: count}
	config.Endpoints = fromAll(r, config.Own)
	if inStep {
		config.WaitFor, config.Global = time.Minute, worldLink(r)
	}
	rings, err := group.StartRings(r.Context(), r.Peer(), config)
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	r.Cleanup(func() { Expect(rings.Close(r.Context())).To(Succeed()) })
	return rings
}

func ringSpecs(w *World) {
	It("each ring is a working communicator of its own, started in step", w.OnRanks(func(r *Rank) {
		log := r.Trace()
		rings := startRings(r, 2, true)
		Expect(callsOf(log, ccl.AllReduce)).To(And(HaveLen(2), HaveEach(HaveField("Comm", r.Comm()))))
		handles := map[uint64]bool{r.Comm().Handle: true}
		for _, ring := range rings {
			expectWorking(r, ring.Comm)
			handles[ring.Comm.Handle] = true
		}
		Expect(handles).To(HaveLen(3))
	}, sums))

	It("parameters are broadcast over the rings in turn, and sharded ones are left alone", w.OnRanks(func(r *Rank) {
		rings, log := group.Rings{startRings(r, 1, false)[0], worldLink(r)}, r.Trace()
		var parameters []group.Parameter
		for i := range 7 {
			parameters = append(parameters, group.Parameter{Tensor: own(r, ccl.Float32, 1+i), Sharded: i%3 == 1})
		}
		Expect(rings.Broadcast(r.Context(), parameters)).To(Succeed())

		for i, p := range parameters {
			holder := map[bool]int{true: r.ID()}[p.Sharded]
			Expect(p.Tensor).To(HaveValues(valuesOf(r, holder, 1+i)), "parameter %d", i)
		}
		first, second := rings[0].Comm, rings[1].Comm
		Expect(mapped(callsOf(log, ccl.Broadcast), func(c ccl.Call) ccl.Comm { return c.Comm })).To(Equal([]ccl.Comm{first, second, first, second, first}))
	}, Needs(ccl.Broadcast, ccl.Float32)))
}

func callsOf(log *trace.Log, kind ccl.Kind) (calls []ccl.Call) {
	for _, entry := range log.Entries() {
		if entry.Call != nil && entry.Call.Kind == kind {
			calls = append(calls, *entry.Call)
		}
	}
	return calls
}
