package verify_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/mock"
)

// unevenExchange has each of 3 ranks send 10 elements more to each rank than to the one before. The mistake may change rank 1's calls.
// It returns what every rank has found.
func unevenExchange(t *testing.T, mistake func(sends, recvs []ccl.Call)) (wrong [3]int, failures [3]error) {
	t.Helper()
	onRanks(t, len(wrong), func(r *mock.Rank) error {
		own := 10 * r.ID()
		custom := verify.Custom{
			Step:  verify.Step{Kind: ccl.AllToAll, DType: ccl.Int32, SendOffset: 1, RecvOffset: 3},
			Sends: []int{0, 10, 20}, Receives: []int{own, own, own},
		}
		custom.Make = func(send, recv ccl.Buffer, _ []byte) error {
			var sends, recvs []ccl.Call
			for peer, offset := range []int{0, 0, 40} {
				call := ccl.Call{Comm: r.Comm(), Stream: r.Stream(), DType: ccl.Int32, Peer: peer}
				call.Kind, call.Count, call.Send = ccl.Send, 10*peer, send.Slice(offset, 40*peer)
				sends = append(sends, call)
				call.Kind, call.Count, call.Send, call.Recv = ccl.Recv, own, ccl.Buffer{}, recv.Slice(4*own*peer, 4*own)
				recvs = append(recvs, call)
			}
			if r.ID() == faultyRank {
				mistake(sends, recvs)
			}
			if err := r.Device().Enqueue(r.Context(), append(sends, recvs...)...); err != nil {
				return err
			}
			return r.Device().Sync(r.Context(), r.Stream())
		}
		var err error
		custom.Memory, err = r.Device().Alloc(ccl.Local, 4*(1+30+3+60)+verify.CustomGuards)
		if err != nil {
			return err
		}
		runner := verify.NewRunner(r, 7)
		wrong[r.ID()], failures[r.ID()] = runner.RunCustom(custom)
		return errors.Join(runner.Close(), r.Device().Free(custom.Memory))
	})
	return wrong, failures
}

func TestAnUnevenExchangeIsHeldToEachSenderAndReceiver(t *testing.T) {
	g := NewWithT(t)
	wrong, failures := unevenExchange(t, func(_, _ []ccl.Call) {})
	g.Expect(wrong).To(BeZero())
	g.Expect(failures).To(BeZero())

	wrong, failures = unevenExchange(t, func(_, recvs []ccl.Call) { recvs[0].Recv, recvs[2].Recv = recvs[2].Recv, recvs[0].Recv })
	g.Expect(wrong).To(Equal([3]int{0, 20, 0}))
	g.Expect(failures[1]).To(MatchError(verify.ErrWrong))

	wrong, failures = unevenExchange(t, func(sends, _ []ccl.Call) { sends[1].Send = sends[2].Send.Slice(0, 40) })
	g.Expect(wrong).To(Equal([3]int{0, 10, 0}))
	g.Expect(failures[1]).To(MatchError(ContainSubstring("10 of 30 elements wrong")))
}
