package suites

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/verify"
)

// transportOf returns the manager of the rank's own transport, adding that as a user would if it is not built in.
func transportOf(r *Rank) group.Manager {
	transports, info := group.NewTransports(), r.Device().Info()
	if !slices.Contains(transports.Names(), info.Transport) {
		return group.NewManager(info.Transport, func(l ccl.Location) bool { return l == info.Location })
	}
	manager, err := transports.Get(info.Transport)
	Expect(err).NotTo(HaveOccurred())
	return manager
}

// carry sends what one rank makes to another, and has that check it. All other ranks do nothing.
func carry(r *Rank, from, to int, contents func() []*tensor.Tensor, check func([]*tensor.Tensor)) {
	switch r.ID() {
	case from:
		ExpectWithOffset(1, transportOf(r).Send(r.Context(), worldLink(r), to, contents()...)).To(Succeed())
	case to:
		received, err := transportOf(r).Receive(r.Context(), worldLink(r), from, r.Tensors())
		ExpectWithOffset(1, err).NotTo(HaveOccurred())
		check(received)
	}
}

func transportSpecs(w *World) {
	spec := func(text string, body func(*Rank)) {
		GinkgoHelper()
		It("a transport "+text, w.OnRanks(body, MinRanks(2), Needs(ccl.Send, ccl.Recv, ccl.Uint8, ccl.Int32, ccl.Int64, ccl.Float32)))
	}

	spec("moves a tensor between every pair of ranks, with its shape and dtype", func(r *Rank) {
		// In each round the ranks pair off, so that none waits for a chain of others to connect one after another.
		for round := range r.Size() {
			partner := (round + r.Size() - r.ID()) % r.Size()
			if partner == r.ID() {
				continue
			}
			lower, higher := min(r.ID(), partner), max(r.ID(), partner)
			for _, ends := range [][2]int{{lower, higher}, {higher, lower}} {
				from, to := ends[0], ends[1]
				carry(r, from, to, func() []*tensor.Tensor { return []*tensor.Tensor{own(r, ccl.Float32, 2, 3)} }, func(got []*tensor.Tensor) {
					Expect(got).To(HaveExactElements(And(HaveShape(2, 3), HaveDType(ccl.Float32), HaveValues(valuesOf(r, from, 6)))), "from rank %d", from)
				})
			}
		}
	})

	spec("moves a list of tensors, with empty ones, and an empty list", func(r *Rank) {
		carry(r, 1, 0, func() []*tensor.Tensor {
			return []*tensor.Tensor{own(r, ccl.Int64), own(r, ccl.Float32, 0, 4), own(r, ccl.Int32, 1, 2).Transpose(0, 1)}
		}, func(got []*tensor.Tensor) {
			Expect(got).To(HaveExactElements(
				And(HaveShape(), HaveDType(ccl.Int64), HaveValues(valuesOf(r, 1, 1))),
				And(HaveShape(0, 4), HaveDType(ccl.Float32)),
				And(HaveShape(2, 1), HaveDType(ccl.Int32), HaveValues(valuesOf(r, 1, 2)))))
		})
		carry(r, 0, 1, func() []*tensor.Tensor { return nil }, func(got []*tensor.Tensor) { Expect(got).To(BeEmpty()) })
	})

	spec("moves 64 MiB", func(r *Rank) {
		const size, part = 64 << 20, 512 << 10
		data, err := verify.NewData(ccl.Uint8, ccl.Sum, verify.Exact, 1, uint64(r.Seed())) // the sum on one rank is its input
		Expect(err).NotTo(HaveOccurred())
		chunk := make([]byte, part)
		carry(r, 0, 1, func() []*tensor.Tensor {
			t, err := r.Tensors().Empty(ccl.Uint8, 1024, size/1024)
			Expect(err).NotTo(HaveOccurred())
			for at := 0; at < size; at += part {
				data.Fill(chunk, 0, at)
				Expect(r.Device().Write(t.Buffer().Slice(at, part), chunk)).To(Succeed())
			}
			return []*tensor.Tensor{t}
		}, func(got []*tensor.Tensor) {
			Expect(got).To(HaveExactElements(HaveShape(1024, size/1024)))
			for at := 0; at < size; at += part {
				Expect(r.Device().Read(got[0].Buffer().Slice(at, part), chunk)).To(Succeed())
				Expect(data.Check(chunk, at)).To(Succeed(), "from byte %d", at)
			}
		})
	})

	spec("refuses memory that it cannot reach, before it sends anything", func(r *Rank) {
		log, here := r.Trace(), r.Device().Info().Location
		wrong, err := group.NewTransports().Get(map[bool]string{true: "nccl", false: "gloo"}[here == ccl.Host])
		Expect(err).NotTo(HaveOccurred())
		refused, peer := MatchError(HaveSuffix("cannot reach memory on "+here.String())), (r.ID()+1)%r.Size()
		Expect(wrong.Send(r.Context(), worldLink(r), peer, own(r, ccl.Int32, 1))).To(refused)
		Expect(wrong.Receive(r.Context(), worldLink(r), peer, r.Tensors())).Error().To(refused)
		Expect(callsOf(log, ccl.Send)).To(BeEmpty())
		Expect(transportOf(r).Accepts(here)).To(BeTrue())
	})

	spec("gives an error, not a hang or a tensor, when the peer dies midway", checkDyingPeer)
}

// dying kills its rank in place of a transfer's last message, once the header has gone.
type dying struct {
	ccl.Device
	rank *Rank
}

func (d dying) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	if calls[0].DType == ccl.Float32 {
		Expect(d.rank.Store().Set(ctx, "dying", nil)).To(Succeed())
		d.rank.Crash()
	}
	return d.Device.Enqueue(ctx, calls...)
}

func checkDyingPeer(r *Rank) {
	// Over NVLink or RDMA nothing tells a rank that its peer is gone, so the deadline is what must work.
	const patience = time.Second
	link := worldLink(r)
	switch r.ID() {
	case 1:
		link.Device = dying{link.Device, r}
		Expect(transportOf(r).Send(r.Context(), link, 0, own(r, ccl.Float32, 4))).To(Succeed())
	case 0:
		ctx, giveUp := context.WithCancel(r.Context())
		defer giveUp()
		go func() {
			_, _ = r.Store().Get(ctx, "dying")
			time.AfterFunc(patience, giveUp)
		}()
		received, err := transportOf(r).Receive(ctx, link, 1, r.Tensors())
		r.ExpectError(err, Not(BeEmpty()))
		Expect(received).To(BeEmpty())
	default:
		Expect(r.Store().Get(r.Context(), "dying")).Error().NotTo(HaveOccurred())
	}
	// NCCL's guide has every rank that is alive abort, and an abort may wait until they all have.
	if r.Supports(ccl.Abort) {
		Expect(r.Device().Abort(r.Comm())).To(Succeed())
	}
}
