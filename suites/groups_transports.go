package suites

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/judge"
	"github.com/allcheck/allcheck/internal/timing"
)

func transportSpecs(w *World, times timing.Suites) {
	spec := func(text string, body func(*Rank)) {
		GinkgoHelper()
		It("a transport "+text, w.OnRanks(body, MinRanks(2), Needs(ccl.Send, ccl.Recv, ccl.Uint8, ccl.Int32, ccl.Int64, ccl.Float32)))
	}

	spec("moves a tensor between every pair of ranks, with its shape and dtype", inGroups(func(r *Rank) {
		sendTo := func(partner int) { sendTensors(r, partner, ownTensor(r, ccl.Float32, 2, 3)) }
		receiveFrom := func(partner int) {
			expectTensors(fmt.Sprintf("what rank %d sent", partner), receiveTensors(r, partner),
				And(HaveShape(2, 3), HaveDType(ccl.Float32), HaveValues(valuesOf(r, partner, 6))))
		}
		// In each round the ranks pair off, so that none waits for a chain of others to connect one after another.
		for round := range r.Size() {
			partner := (round + r.Size() - r.ID()) % r.Size()
			switch {
			case r.ID() < partner:
				sendTo(partner)
				receiveFrom(partner)
			case r.ID() > partner:
				receiveFrom(partner)
				sendTo(partner)
			}
		}
	}))

	spec("moves a list of tensors, with empty ones, and an empty list", func(r *Rank) {
		switch r.ID() {
		case 0:
			expectTensors("what rank 1 sent", receiveTensors(r, 1),
				And(HaveShape(), HaveDType(ccl.Int64), HaveValues(valuesOf(r, 1, 1))),
				And(HaveShape(0, 4), HaveDType(ccl.Float32)),
				And(HaveShape(2, 1), HaveDType(ccl.Int32), HaveValues(valuesOf(r, 1, 2))))
			sendTensors(r, 1)
		case 1:
			sendTensors(r, 0, ownTensor(r, ccl.Int64), ownTensor(r, ccl.Float32, 0, 4), ownTensor(r, ccl.Int32, 1, 2).Transpose(0, 1))
			expectTensors("the empty list that rank 0 sent", receiveTensors(r, 0))
		}
	})

	spec("moves 64 MiB", checkLargeTransfer)

	spec("refuses memory that it cannot reach, before it sends anything", func(r *Rank) {
		log := r.Trace()
		here := r.Device().Info().Location
		unsuited := "gloo" // which reaches only the host's memory
		if here == ccl.Host {
			unsuited = "nccl"
		}
		transport, err := group.NewTransports().Get(unsuited)
		Expect(err).NotTo(HaveOccurred())
		peer := (r.ID() + 1) % r.Size()
		refusal := "cannot reach memory on " + here.String()

		err = transport.Send(r.Context(), worldLink(r), peer, ownTensor(r, ccl.Int32, 1))
		Expect(judge.FailsEnding("a send by transport "+unsuited, err, refusal)).To(Succeed())
		_, err = transport.Receive(r.Context(), worldLink(r), peer, r.Tensors())
		Expect(judge.FailsEnding("a receive by transport "+unsuited, err, refusal)).To(Succeed())
		expectSame("the number of sends that reached the backend", len(callsOf(log, ccl.Send)), 0)
		if !transportOf(r).Accepts(here) {
			r.Fail(fmt.Sprintf("transport %s refuses memory on %s, want it to take its own device's", r.Device().Info().Transport, here))
		}
	})

	spec("gives an error, not a hang or a tensor, when the peer dies midway", func(r *Rank) { checkDyingPeer(r, times.DeadPeerWait) })
}

// transportOf returns the manager of the rank's own transport, adding that as a user would if it is not built in.
func transportOf(r *Rank) group.Manager {
	transports := group.NewTransports()
	info := r.Device().Info()
	if !slices.Contains(transports.Names(), info.Transport) {
		return group.NewManager(info.Transport, func(location ccl.Location) bool { return location == info.Location })
	}
	manager, err := transports.Get(info.Transport)
	Expect(err).NotTo(HaveOccurred())
	return manager
}

func sendTensors(r *Rank, to int, tensors ...*tensor.Tensor) {
	ExpectWithOffset(1, transportOf(r).Send(r.Context(), worldLink(r), to, tensors...)).To(Succeed(), "sending to rank %d", to)
}

func receiveTensors(r *Rank, from int) []*tensor.Tensor {
	received, err := transportOf(r).Receive(r.Context(), worldLink(r), from, r.Tensors())
	ExpectWithOffset(1, err).NotTo(HaveOccurred(), "receiving from rank %d", from)
	return received
}

// checkLargeTransfer has rank 0 send 64 MiB to rank 1. Both go through it a chunk at a time, and keep no copy of the whole.
func checkLargeTransfer(r *Rank) {
	const (
		size      = 64 << 20
		rows      = 1024
		chunkSize = 512 << 10
	)
	data, err := verify.NewData(ccl.Uint8, ccl.Sum, verify.Exact, 1, uint64(r.Seed())) // the sum on one rank is its input
	Expect(err).NotTo(HaveOccurred())
	chunk := make([]byte, chunkSize)

	switch r.ID() {
	case 0:
		sent, err := r.Tensors().Empty(ccl.Uint8, rows, size/rows)
		Expect(err).NotTo(HaveOccurred())
		for offset := 0; offset < size; offset += chunkSize {
			data.Fill(chunk, 0, offset)
			Expect(r.Device().Write(sent.Buffer().Slice(offset, chunkSize), chunk)).To(Succeed())
		}
		sendTensors(r, 1, sent)
	case 1:
		received := receiveTensors(r, 0)
		expectTensors("what rank 0 sent", received, HaveShape(rows, size/rows))
		for offset := 0; offset < size; offset += chunkSize {
			Expect(r.Device().Read(received[0].Buffer().Slice(offset, chunkSize), chunk)).To(Succeed())
			Expect(data.Check(chunk, offset)).To(Succeed(), "what rank 0 sent, from byte %d", offset)
		}
	}
}

// senderDies is the signal that the sender gives just before it dies.
const senderDies = "sender dies"

// dyingDevice kills its rank in place of a transfer's float32 payload, once the header has gone.
type dyingDevice struct {
	ccl.Device
	rank *Rank
}

func (d dyingDevice) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	if calls[0].DType == ccl.Float32 {
		signal(d.rank, senderDies)
		d.rank.Crash()
	}
	return d.Device.Enqueue(ctx, calls...)
}

// checkDyingPeer has rank 1 die while it sends to rank 0, which cancels its receive if that outlasts the death by wait.
func checkDyingPeer(r *Rank, wait time.Duration) {
	link := worldLink(r)
	idle := spareComm(r)
	switch r.ID() {
	case 0:
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		go func() {
			_, _ = r.Store().Get(ctx, senderDies) // it fails only once the receive is over
			time.AfterFunc(wait, cancel)
		}()
		received, err := transportOf(r).Receive(ctx, link, 1, r.Tensors())
		Expect(judge.Fails("a receive from rank 1, which died midway,", err)).To(Succeed())
		markAsMeant(r, err)
		expectTensors("what the failed receive returned", received)
	case 1:
		link.Device = dyingDevice{Device: link.Device, rank: r}
		Expect(transportOf(r).Send(r.Context(), link, 0, ownTensor(r, ccl.Float32, 4))).To(Succeed())
	default:
		await(r, senderDies)
	}
	// NCCL's guide has every rank that is alive abort, and an abort may wait until they all have.
	if r.Supports(ccl.Abort) {
		Expect(r.Device().Abort(r.Comm())).To(Succeed())
		Expect(r.Device().Abort(idle)).To(Succeed())
	}
}
