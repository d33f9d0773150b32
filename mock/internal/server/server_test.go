package server

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

var times = timing.Default().Hub

// localRank is a rank on a connection within the process.
type localRank struct {
	*Local
	comm, stream uint64
}

func (r localRank) send(request wire.Request) { r.Send(wire.Envelope{Request: request}) }

func (r localRank) do(request wire.Request) model.Reply {
	r.send(request)
	return <-r.Replies()
}

func (r localRank) enqueueBarrier() {
	r.do(wire.Enqueue{Calls: []wire.Call{{Kind: ccl.Barrier, Comm: r.comm, Stream: r.stream}}})
}

// join returns the ranks of a new communicator.
func join(hub *Hub, size int) []localRank {
	ranks := make([]localRank, size)
	var id uint64
	for rank := range ranks {
		r := localRank{Local: hub.Connect()}
		r.do(wire.Hello{Token: int64(rank), JobRank: rank})
		if rank == 0 {
			id = r.do(wire.NewID{}).Result.Handle
		}
		r.comm = r.do(wire.Connect{ID: id, Rank: rank, Size: size, GPU: ccl.Location(rank)}).Result.Handle
		r.stream = r.do(wire.NewStream{GPU: ccl.Location(rank)}).Result.Handle
		ranks[rank] = r
	}
	return ranks
}

func TestAWaitEndsAtItsOwnTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		ranks := join(New(model.Config{Timeout: time.Hour}, times), 2)
		sync := wire.SyncStream{Stream: ranks[0].stream}

		// This wait ends in time, and leaves the hub's timer set.
		ranks[0].enqueueBarrier()
		ranks[0].send(sync)
		time.Sleep(time.Minute)
		ranks[1].enqueueBarrier()
		g.Expect((<-ranks[0].Replies()).Err).To(Succeed())

		ranks[0].enqueueBarrier()
		start := time.Now()
		g.Expect(ranks[0].do(sync).Err).To(MatchError(wire.ErrHang))
		g.Expect(time.Since(start)).To(Equal(time.Hour))
	})
}

func TestAMismatchIsReportedAtItsGraceThoughATimeoutIsSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		ranks := join(New(model.Config{Timeout: time.Hour}, times), 3)
		ranks[0].enqueueBarrier()
		ranks[0].send(wire.SyncStream{Stream: ranks[0].stream})
		ranks[1].do(wire.Split{Comm: ranks[1].comm})
		start := time.Now()
		g.Expect((<-ranks[0].Replies()).Err).To(MatchError(ccl.ErrMismatch))
		g.Expect(time.Since(start)).To(Equal(times.MismatchGrace))
	})
}

func TestOtherClientsAreServedWhileWorkRuns(t *testing.T) {
	g, hub := NewWithT(t), New(model.Config{}, times)
	ranks := join(hub, 2)
	before := hub.Pulse().Progress
	hub.memory.mu.Lock() // which holds up the work of an allocation
	go ranks[0].send(wire.Alloc{Size: 8})
	g.Eventually(func() int { return hub.Pulse().Progress }, time.Minute).Should(BeNumerically(">", before))

	g.Expect(ranks[1].do(wire.NewID{}).Err).To(Succeed())
	g.Expect(ranks[0].Replies()).NotTo(Receive())
	hub.memory.mu.Unlock()
	g.Expect((<-ranks[0].Replies()).Err).To(Succeed())
}

// rawClient speaks the wire by itself, as the drop-in does.
type rawClient struct {
	g       Gomega
	conn    net.Conn
	replies *wire.Decoder
}

func dial(t *testing.T, listener *Listener) rawClient {
	g := NewWithT(t)
	conn, err := net.Dial("unix", listener.Address())
	g.Expect(err).To(Succeed())
	t.Cleanup(func() { _ = conn.Close() })
	return rawClient{g: g, conn: conn, replies: wire.NewDecoder(conn)}
}

func (c rawClient) do(request wire.Request, payload []byte) wire.Reply {
	frame := wire.AppendRequest(nil, wire.Envelope{Request: request})
	c.g.Expect(c.conn.Write(append(frame, payload...))).Error().To(Succeed())
	reply, err := c.replies.Reply()
	c.g.Expect(err).To(Succeed())
	return reply
}

func TestAConnectionSurvivesRefusalsAndOthersGarbage(t *testing.T) {
	for name, config := range map[string]model.Config{"unordered": {}, "seeded": {Seed: new(uint64(1))}} {
		t.Run(name, func(t *testing.T) {
			quick := times
			quick.RestLimit = time.Millisecond // this process, whose threads a seed would wait for, is never at rest
			g, hub := NewWithT(t), New(config, quick)
			listener, err := hub.Serve()
			g.Expect(err).To(Succeed())
			c := dial(t, listener)

			const size = 1 << 20 // more than a socket holds
			data := bytes.Repeat([]byte("data"), size/4)
			g.Expect(c.do(wire.Write{Target: wire.Range{Size: 4}}, data[:4]).Err).To(MatchError(wire.ErrBadRequest))
			g.Expect(c.do(wire.Hello{}, nil).Err).To(Succeed())
			whole := wire.Range{Buffer: c.do(wire.Alloc{Size: size}, nil).Result.Handle, Size: size}
			shifted := wire.Range{Buffer: whole.Buffer, Offset: 1, Size: size}
			g.Expect(c.do(wire.Write{Target: shifted}, data).Err).To(MatchError(ccl.ErrInvalidArgument))
			g.Expect(c.do(wire.Read{Source: shifted}, nil).Err).To(MatchError(ccl.ErrInvalidArgument))

			garbled := dial(t, listener)
			g.Expect(garbled.conn.Write(bytes.Repeat([]byte{0xff}, 100))).Error().To(Succeed())
			_, _ = io.ReadAll(garbled.conn) // it returns when the hub hangs up

			g.Expect(c.do(wire.Write{Target: whole}, data).Err).To(Succeed())
			g.Expect(c.do(wire.Read{Source: whole}, nil).Err).To(Succeed())
			read := make([]byte, size)
			g.Expect(io.ReadFull(c.replies, read)).Error().To(Succeed())
			g.Expect(bytes.Equal(read, data)).To(BeTrue(), "the bytes come back")

			g.Expect(listener.Close()).To(Succeed())
			g.Expect(hub.Findings()).To(ContainElement(MatchError(ccl.ErrLeak)))
		})
	}
}

func TestAClientThatGoesInMidTransferLeavesNothingInFlight(t *testing.T) {
	const size = 4 << 20
	transfers := map[string]func(wire.Range) wire.Request{
		"read":  func(whole wire.Range) wire.Request { return wire.Read{Source: whole} },
		"write": func(whole wire.Range) wire.Request { return wire.Write{Target: whole} },
	}
	for name, transfer := range transfers {
		t.Run(name, func(t *testing.T) {
			g, hub := NewWithT(t), New(model.Config{}, times)
			listener, err := hub.Serve()
			g.Expect(err).To(Succeed())
			c := dial(t, listener)
			c.do(wire.Hello{}, nil)
			whole := wire.Range{Buffer: c.do(wire.Alloc{Size: size, Share: true}, nil).Result.Handle, Size: size}
			g.Expect(c.conn.Write(wire.AppendRequest(nil, wire.Envelope{Request: transfer(whole)}))).Error().To(Succeed())
			g.Expect(c.conn.Close()).To(Succeed())

			g.Expect(listener.Close()).To(Succeed())
			g.Expect(hub.Pulse().Processes).To(BeEmpty())
			g.Expect(hub.memory.reusable).To(BeZero())
		})
	}
}
