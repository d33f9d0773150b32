package server

import (
	"context"
	"net"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/allcheck/allcheck/internal/proc"
)

// Listener lets other processes of this user reach a hub.
type Listener struct {
	hub      *Hub
	listener *net.UnixListener
	stop     context.CancelFunc
	running  sync.WaitGroup
	// connections counts those that are open, and processors is GOMAXPROCS.
	connections atomic.Int32
	processors  int
}

// Serve listens on a socket of its own, and takes the turns of the hub's seed if it has one. Call it at most once.
func (h *Hub) Serve() (*Listener, error) {
	listener, err := proc.ListenPrivate("allcheck-mock-")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	l := &Listener{hub: h, listener: listener, stop: stop, processors: runtime.GOMAXPROCS(0)}
	if h.isSeeded {
		l.running.Go(func() { h.takeTurns(ctx, newRestDetector(h.timing)) })
	}
	l.running.Go(func() { l.accept(ctx) })
	return l, nil
}

func (l *Listener) accept(ctx context.Context) {
	for {
		conn, err := l.listener.AcceptUnix()
		if err != nil {
			return
		}
		l.running.Go(func() { l.serve(ctx, conn) })
	}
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
