package suites

import (
	"cmp"
	"fmt"
	"net"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/judge"
	"github.com/allcheck/allcheck/internal/timing"
)

func ringSpecs(w *World, times timing.Suites) {
	It("each ring is a working communicator of its own, started in step", w.OnRanks(inGroups(func(r *Rank) {
		log := r.Trace()
		rings := startRings(r, group.RingConfig{Rings: 2, WaitFor: times.RingStart, Global: worldLink(r)})
		names := commNames(r, rings)
		used := names.of(callsOf(log, ccl.AllReduce))
		want := []string{worldsComm, worldsComm}
		Expect(judge.SameList("the communicators of the all-reduces that keep the start in step", used, want)).To(Succeed())

		handles := map[uint64]bool{r.Comm().Handle: true}
		for _, ring := range rings {
			expectWorking(r, names[ring.Comm], ring.Comm)
			handles[ring.Comm.Handle] = true
		}
		expectSame("the number of different communicators among the world's and the two rings'", len(handles), 3)
	}), needsSums))

	It("parameters are broadcast over the rings in turn, and sharded ones are left alone", w.OnRanks(func(r *Rank) {
		started := group.Rings{spareLink(r)}
		log := r.Trace()
		var parameters []group.Parameter
		for i := range 7 {
			parameters = append(parameters, group.Parameter{Tensor: ownTensor(r, ccl.Float32, 1+i), Sharded: i%3 == 1})
		}
		Expect(group.Rings{started[0], worldLink(r)}.Broadcast(r.Context(), parameters)).To(Succeed())

		for i, parameter := range parameters {
			if parameter.Sharded {
				Expect(parameter.Tensor).To(HaveValues(valuesOf(r, r.ID(), 1+i)), "parameter %d, which is sharded and should not have changed", i)
			} else {
				Expect(parameter.Tensor).To(HaveValues(valuesOf(r, 0, 1+i)), "parameter %d, which should be rank 0's", i)
			}
		}
		names := commNames(r, started)
		ringsComm := names[started[0].Comm]
		inTurn := []string{ringsComm, worldsComm, ringsComm, worldsComm, ringsComm}
		Expect(judge.SameList("the communicators of the broadcasts", names.of(callsOf(log, ccl.Broadcast)), inTurn)).To(Succeed())
	}, Needs(ccl.Broadcast, ccl.Float32)))
}

// startRings fills in the endpoints of config, and starts rings of all ranks. They are closed when the body ends.
func startRings(r *Rank, config group.RingConfig) group.Rings {
	address := cmp.Or(r.Seat().Address, "127.0.0.1")
	listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	config.Own = listener.Addr().String()
	config.Endpoints = exchange(r, "endpoints", config.Own)

	rings, err := group.StartRings(r.Context(), r.Peer(), config)
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	r.Cleanup(func() { Expect(rings.Close(r.Context())).To(Succeed()) })
	return rings
}

// namedComms has what a failure calls each communicator.
type namedComms map[ccl.Comm]string

const worldsComm = "the world"

func commNames(r *Rank, rings group.Rings) namedComms {
	names := namedComms{}
	for i, ring := range rings {
		names[ring.Comm] = fmt.Sprint("ring ", i)
	}
	names[r.Comm()] = worldsComm
	return names
}

// of names the communicator of each call.
func (names namedComms) of(calls []ccl.Call) []string {
	return mapped(calls, func(call ccl.Call) string { return cmp.Or(names[call.Comm], "an unknown one") })
}

// callsOf returns the logged calls of one kind, in order.
func callsOf(log *trace.Log, kind ccl.Kind) []ccl.Call {
	var calls []ccl.Call
	for _, entry := range log.Entries() {
		if entry.Call != nil && entry.Call.Kind == kind {
			calls = append(calls, *entry.Call)
		}
	}
	return calls
}
