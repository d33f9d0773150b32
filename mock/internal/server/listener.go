package server

import (
	"context"
	"fmt"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/mock/internal/rawio"
)

// Listener lets other processes of this user reach a hub.
type Listener struct {
	hub      *Hub
	listener *net.UnixListener
	// spare is a descriptor to give up when there is no other, so as to tell a client why it cannot be served. Only accept uses it.
	spare   *os.File
	stop    context.CancelFunc
	running sync.WaitGroup
	// connections counts those that are open, and processors is GOMAXPROCS.
	connections atomic.Int32
	processors  int
}

// Serve listens on a socket of its own, and takes the turns of the hub's seed if it has one. Call it at most once.
// If the host lacks the descriptors for that, the error is a [ccl.ErrUnavailable].
func (h *Hub) Serve() (*Listener, error) {
	listener, err := proc.ListenPrivate("allcheck-mock-")
	if err != nil {
		return nil, rawio.ExplainShortage(fmt.Errorf("the mock's hub cannot listen: %w", err))
	}
	spare, err := openSpare()
	if err != nil {
		_ = listener.Close()
		return nil, rawio.ExplainShortage(fmt.Errorf("the mock's hub cannot listen: %w", err))
	}
	h.mu.Lock()
	h.clock = new(awake.Clock)
	h.mu.Unlock()
	ctx, stop := context.WithCancel(context.Background())
	l := &Listener{hub: h, listener: listener, spare: spare, stop: stop, processors: runtime.GOMAXPROCS(0)}
	if h.isSeeded {
		l.running.Go(func() { h.takeTurns(ctx, newRestDetector(h.timing)) })
	}
	l.running.Go(func() { l.accept(ctx) })
	return l, nil
}

// serve hangs up at once on another user's process.
func (l *Listener) serve(ctx context.Context, conn *net.UnixConn) {
	defer conn.Close()
	pid, isOwner := proc.Peer(conn)
	if !isOwner {
		return
	}
	s, err := newSocket(l, conn)
	if err != nil {
		return
	}
	// What the client has already sent is still read, and judged.
	stopWatching := context.AfterFunc(ctx, func() { _ = conn.CloseRead() })
	defer stopWatching()
	l.connections.Add(1)
	defer l.connections.Add(-1)
	s.serve(pid)
}

// Address is where clients dial.
func (l *Listener) Address() string { return l.listener.Addr().String() }

// Close ends every connection, and waits until the model has judged each exit. The hub then holds its last findings.
func (l *Listener) Close() error {
	err := l.listener.Close()
	l.stop()
	l.running.Wait()
	l.hub.awaitIdle()
	l.hub.memory.dropIdle()
	return err
}
