package ops

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// Send gives tensors to one rank, which takes them with [Recv]. The transfers from one rank to another meet in order.
// A send need not complete before its recv has begun, so ranks that send to each other need [Exchange] or a [Group].
//
// The op checker compares the two ends, and involves no other rank. On a [ccl.Strict] device it does so after the transfer,
// since such a device names a deadlock, a missing recv, or a count or dtype that differs, at once and by itself.
func Send[T any](r Rank, value T, to int) error {
	sent, err := prepareSend(r, value, to)
	if err != nil {
		return err
	}
	if err := issueBlocking(r, "send", batch{sent.work}); err != nil {
		return err
	}
	_, err = sent.Wait()
	return err
}

// SendAsync starts a [Send]. The rank's later ops run after it, unless they are in the same [Group].
func SendAsync[T any](r Rank, value T, to int) (*Pending[struct{}], error) {
	sent, err := prepareSend(r, value, to)
	if err != nil {
		return nil, err
	}
	if err := sent.work.start(); err != nil {
		return nil, err
	}
	return sent, nil
}

// Recv returns the tensors of a rank's next [Send] to this one. They must have the structure, shapes and dtypes of like, whose values do not matter.
func Recv[T any](r Rank, like T, from int) (T, error) {
	var none T
	received, err := prepareRecv(r, like, from)
	if err != nil {
		return none, err
	}
	if err := issueBlocking(r, "recv", batch{received.work}); err != nil {
		return none, err
	}
	return received.Wait()
}

// RecvAsync starts a [Recv]. The rank's later ops run after it, unless they are in the same [Group].
func RecvAsync[T any](r Rank, like T, from int) (*Pending[T], error) {
	received, err := prepareRecv(r, like, from)
	if err != nil {
		return nil, err
	}
	if err := received.work.start(); err != nil {
		return nil, err
	}
	return received, nil
}

// Exchange sends value to one rank and receives tensors like it from another, as one group, so that a pair or a ring of ranks does not deadlock.
// The two may be the same rank, and may both be this one.
func Exchange[T any](r Rank, value T, to, from int) (T, error) {
	var none T
	sent, err := prepareSend(r, value, to)
	if err != nil {
		return none, err
	}
	received, err := prepareRecv(r, value, from)
	if err != nil {
		return none, err
	}
	both := batch{sent.work, received.work}
	defer both.close()
	if err := issueBlocking(r, "exchange", both); err != nil {
		return none, err
	}
	return received.Wait() // which covers the send, on the same stream
}

// transfer is one end of a transfer.
type transfer struct {
	// kind is Send or Recv.
	kind ccl.Kind
	peer int
}

func prepareSend[T any](r Rank, value T, to int) (*Pending[struct{}], error) {
	sent, err := prepareTransfer(r, transfer{kind: ccl.Send, peer: to}, "to", value)
	if err != nil {
		return nil, err
	}
	return &Pending[struct{}]{work: sent.work, assemble: func([]*tensor.Tensor) struct{} { return struct{}{} }}, nil
}

func prepareRecv[T any](r Rank, like T, from int) (*Pending[T], error) {
	return prepareTransfer(r, transfer{kind: ccl.Recv, peer: from}, "from", like)
}

// prepareTransfer plans one end of a transfer. In messages, the preposition goes before the peer.
func prepareTransfer[T any](r Rank, end transfer, preposition string, value T) (*Pending[T], error) {
	if end.peer < 0 || end.peer >= r.Comm().Size {
		return nil, ccl.Errorf(ccl.ErrInvalidArgument, "%s %s %d: the peer is not one of the %d ranks", end.kind, preposition, end.peer, r.Comm().Size)
	}
	use := opUse{name: end.kind.String(), args: []trace.Term{term(preposition, end.peer)}, isTransfer: true}
	pending, err := prepare(r, op{use: use, plan: end.plan}, value)
	if err != nil {
		return nil, err
	}
	pending.work.transfer = &end
	return pending, nil
}

func (end transfer) plan(r Rank, t *tensor.Tensor) (step, error) {
	call := ccl.Call{Kind: end.kind, Count: t.Len(), DType: t.DType(), Peer: end.peer}
	if end.kind == ccl.Recv {
		return newStep(r, call, nil, t.Shape())
	}
	return newStep(r, call, t, nil)
}

// issueBlocking issues the transfers of a blocking op as one group. Since the op is about to wait for
// its peers anyway, it can keep calls that differ from reaching a device that would hang on them.
func issueBlocking(r Rank, name string, transfers batch) error {
	if err := refuseInGroup(r, name); err != nil {
		return err
	}
	if err := transfers.announce(); err != nil {
		return err
	}
	err := transfers[0].agreeEarly() // which covers all that the rank has announced
	if err == nil {
		err = transfers.enqueue(r)
	}
	if err != nil {
		transfers.close()
	}
	return err
}

// checkTransfersWithSelf fails unless the batch has a recv for each send of the rank to itself, and the reverse. No later batch could supply one.
func (b batch) checkTransfersWithSelf() error {
	byKind := map[ccl.Kind][]*work{}
	for _, w := range b {
		if w.transfer != nil && w.transfer.peer == w.rank.Comm().Rank {
			byKind[w.transfer.kind] = append(byKind[w.transfer.kind], w)
		}
	}
	sends, recvs := byKind[ccl.Send], byKind[ccl.Recv]
	paired := min(len(sends), len(recvs))
	unpaired := slices.Concat(sends[paired:], recvs[paired:])
	if len(unpaired) == 0 {
		return nil
	}
	return ccl.Errorf(ccl.ErrInvalidArgument, "%s: a transfer from a rank to itself needs both ends in one group", unpaired[0].call.Text)
}
