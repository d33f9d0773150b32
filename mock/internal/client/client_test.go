package client

import (
	"bytes"
	"context"
	"runtime"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/server"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// fixture is a hub and one client of it.
type fixture struct {
	Gomega
	Client
	hub      *server.Hub
	listener *server.Listener
}

func newRemote(t *testing.T, timeout time.Duration, times timing.Hub) fixture {
	f := fixture{Gomega: NewWithT(t), hub: server.New(model.Config{}, times)}
	var err error
	f.listener, err = f.hub.Serve()
	f.Expect(err).To(Succeed())
	f.Client, err = Dial(t.Context(), f.listener.Address(), wire.Hello{}, timeout, times)
	f.Expect(err).To(Succeed())
	t.Cleanup(func() {
		_ = f.Close()
		_ = f.listener.Close()
	})
	return f
}

// onBothClients runs the test with a client in the hub's process, and with one on a socket.
func onBothClients(t *testing.T, timeout time.Duration, test func(*testing.T, fixture)) {
	t.Run("in process", func(t *testing.T) {
		hub := server.New(model.Config{}, timing.Default().Hub)
		test(t, fixture{Gomega: NewWithT(t), hub: hub, Client: InProcess(hub, wire.Hello{}, timeout)})
	})
	t.Run("remote", func(t *testing.T) { test(t, newRemote(t, timeout, timing.Default().Hub)) })
}

func (f fixture) do(request wire.Request) error {
	_, err := f.Do(context.Background(), request)
	return err
}

func (f fixture) create(request wire.Request) uint64 {
	result, err := f.Do(context.Background(), request)
	f.Expect(err).To(Succeed())
	return result.Handle
}

func (f fixture) alloc(size int) ccl.Buffer {
	return ccl.Buffer{Handle: f.create(wire.Alloc{Size: size}), Size: size}
}

func TestMemoryIsReadAndWrittenOnlyWhenThatIsSafe(t *testing.T) {
	onBothClients(t, time.Hour, func(_ *testing.T, f fixture) {
		stream := f.create(wire.NewStream{})
		for _, size := range []int{8, wire.ShareFrom, wire.ShareFrom} { // the last reuses the memory of the one before
			buffer, read := f.alloc(size), make([]byte, 4)
			f.Expect(f.Write(buffer.Slice(1, 2), []byte("ok"))).To(Succeed())
			f.Expect(f.Read(buffer, read)).To(Succeed())
			f.Expect(read).To(Equal([]byte("\xa5ok\xa5")))
			f.Expect(f.Write(buffer, make([]byte, size+1))).To(MatchError(ccl.ErrInvalidArgument))

			f.Expect(f.do(wire.Fill{Stream: stream, Target: wire.RangeOf(buffer), Size: size, Value: 7})).To(Succeed())
			f.Expect(f.Read(buffer, read)).To(MatchError(ccl.ErrMisuse))
			f.Expect(f.do(wire.SyncStream{Stream: stream})).To(Succeed())
			f.Expect(f.Read(buffer, read)).To(Succeed())
			f.Expect(read).To(Equal([]byte{7, 7, 7, 7}))

			f.Expect(f.do(wire.Free{Buffer: buffer.Handle})).To(Succeed())
			f.Expect(f.Read(buffer, read)).To(MatchError(ContainSubstring("already freed at client_test.go:")))
		}
		f.Expect(f.Close()).To(Succeed())
		f.Expect(f.do(wire.NewID{})).To(MatchError(errClosed))
	})
}

func TestAViewIsTheBufferItself(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shares memory with the hub")
	}
	onBothClients(t, time.Hour, func(_ *testing.T, f fixture) {
		stream, buffer := f.create(wire.NewStream{}), f.alloc(wire.ShareFrom)
		view, err := f.View(buffer.Slice(0, 4), true)
		f.Expect(err).To(Succeed())
		f.Expect(view).To(HaveLen(4))
		copy(view, "view")

		copyCall := wire.Call{Kind: ccl.Copy, Stream: stream, Count: 4, Send: wire.RangeOf(buffer), Recv: wire.RangeOf(buffer.Slice(4, 4))}
		f.Expect(f.do(wire.Enqueue{Calls: []wire.Call{copyCall}})).To(Succeed())
		f.Expect(f.View(buffer.Slice(0, 4), true)).Error().To(MatchError(ccl.ErrMisuse))
		f.Expect(f.View(buffer.Slice(0, 4), false)).To(Equal([]byte("view")))
		f.Expect(f.do(wire.SyncStream{Stream: stream})).To(Succeed())
		f.Expect(f.View(buffer.Slice(0, 8), false)).To(Equal(bytes.Repeat([]byte("view"), 2)))
	})
}

func TestAWaitThatIsCutShortSaysForWhomAndWhy(t *testing.T) {
	awaitAbsentRank := func(ctx context.Context, f fixture) error {
		comm := f.create(wire.Connect{ID: f.create(wire.NewID{}), Size: 2})
		_, err := f.Do(ctx, wire.AwaitComm{Comm: comm})
		f.Expect(err).To(MatchError(ccl.ErrTimeout))
		f.Expect(f.do(wire.AbortComm{Comm: comm})).To(Succeed(), "the client is still in step")
		return err
	}
	onBothClients(t, time.Millisecond, func(t *testing.T, f fixture) {
		err := awaitAbsentRank(t.Context(), f)
		f.Expect(err).To(MatchError(context.DeadlineExceeded))
		golden.Failure(t, "timeout", err.Error())
	})
	onBothClients(t, time.Hour, func(t *testing.T, f fixture) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		golden.Failure(t, "cancelled", awaitAbsentRank(ctx, f).Error())
	})
}

func TestAHubThatHasGoneIsARemoteFailure(t *testing.T) {
	f := newRemote(t, time.Hour, timing.Default().Hub)
	f.Expect(f.listener.Close()).To(Succeed())
	for range 2 {
		err := f.do(wire.NewID{})
		f.Expect(err).To(MatchError(ccl.ErrRemote))
		golden.Failure(t, "hub-gone", err.Error())
	}
}

func TestASilentHubIsGivenUp(t *testing.T) {
	g := NewWithT(t)
	silent, err := proc.ListenPrivate("allcheck-test-")
	g.Expect(err).To(Succeed())
	defer silent.Close()
	times := timing.Default().Hub
	times.Silence = time.Millisecond
	_, err = Dial(t.Context(), silent.Addr().String(), wire.Hello{}, time.Millisecond, times)
	g.Expect(err).To(MatchError(ccl.ErrRemote))
	golden.Failure(t, "hub-silent", err.Error())
}

// loop is a client that has made one collective and synced it, and so holds the next that is like it.
type loop struct {
	fixture
	call wire.Call
}

func newLoop(t *testing.T, hold time.Duration) loop {
	times := timing.Default().Hub
	times.Hold = hold
	f := newRemote(t, time.Hour, times)
	comm := f.create(wire.Connect{ID: f.create(wire.NewID{}), Size: 1})
	f.Expect(f.do(wire.AwaitComm{Comm: comm})).To(Succeed())
	buffer := wire.RangeOf(f.alloc(8))
	l := loop{fixture: f, call: wire.Call{Comm: comm, Stream: f.create(wire.NewStream{}), Send: buffer, Recv: buffer, Count: 8}}
	l.Expect(l.enqueue(l.call)).To(Succeed())
	l.Expect(l.sync()).To(Succeed())
	return l
}

func (l loop) enqueue(call wire.Call) error { return l.do(wire.Enqueue{Calls: []wire.Call{call}}) }
func (l loop) sync() error                  { return l.do(wire.SyncStream{Stream: l.call.Stream}) }
func (l loop) progress() int                { return l.hub.Pulse().Progress }

func TestAHeldCallIsSentThoughNoSyncFollows(t *testing.T) {
	l := newLoop(t, time.Millisecond)
	for range 3 {
		before := l.progress()
		l.Expect(l.enqueue(l.call)).To(Succeed())
		l.Eventually(l.progress, time.Minute, time.Millisecond).Should(BeNumerically(">", before))
		l.Expect(l.sync()).To(Succeed())
	}
}

func TestOnlyAValidCallIsHeldAndItsRefusalIsNotLost(t *testing.T) {
	l := newLoop(t, time.Hour)
	overruns := l.call
	overruns.Recv.Offset = 8
	before := l.progress()
	l.Expect(l.enqueue(overruns)).To(Succeed())
	l.Expect(l.progress()).To(Equal(before))
	l.Expect(l.do(wire.NewID{})).To(Succeed())
	l.Expect(l.sync()).To(MatchError(ContainSubstring("overrun")))
	l.Expect(l.enqueue(overruns)).To(MatchError(ContainSubstring("overrun")))

	l = newLoop(t, time.Hour)
	tooLong := l.call
	tooLong.Count++
	l.Expect(l.enqueue(tooLong)).To(MatchError(ContainSubstring("too short")))
}
