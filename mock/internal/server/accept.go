package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/mock/internal/rawio"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

func openSpare() (*os.File, error) { return os.Open(os.DevNull) }

// accept serves each client that comes, until the listener is closed. One for which there is no descriptor is told so.
func (l *Listener) accept(ctx context.Context) {
	defer func() { _ = l.spare.Close() }()
	for {
		conn, err := l.listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err == nil:
			l.running.Go(func() { l.serve(ctx, conn) })
		case l.hasCaller():
			l.acceptWithSpare(ctx, err)
		default:
			// With no descriptor left, an accept fails even if nobody is there.
			time.Sleep(l.hub.timing.AcceptRetry)
		}
	}
}

// hasCaller reports whether a client is waiting to be accepted.
func (l *Listener) hasCaller() bool {
	raw, err := l.listener.SyscallConn()
	if err != nil {
		return false
	}
	ready := 0
	_ = raw.Control(func(descriptor uintptr) { // it fails only once the listener is closed
		ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}}, 0)
	})
	return ready > 0
}

// acceptWithSpare gives up the spare descriptor for the client that is waiting, and refuses that unless a new spare can be had.
func (l *Listener) acceptWithSpare(ctx context.Context, cause error) {
	l.hub.memory.dropIdle()
	_ = l.spare.Close() // it may be nil
	conn, err := l.listener.AcceptUnix()
	l.spare, _ = openSpare()
	switch {
	case errors.Is(err, net.ErrClosed):
	case err != nil:
		// Another goroutine has taken the descriptor.
		time.Sleep(l.hub.timing.AcceptRetry)
	case l.spare != nil:
		l.running.Go(func() { l.serve(ctx, conn) })
	default:
		l.refuse(conn, cause)
		l.spare, _ = openSpare()
	}
}

// refuse answers a client's hello with the reason for which it cannot be served, and hangs up.
func (l *Listener) refuse(conn *net.UnixConn, cause error) {
	defer conn.Close()
	if _, isOwner := proc.Peer(conn); !isOwner {
		return
	}
	if errno, isSystems := errors.AsType[unix.Errno](cause); isSystems {
		cause = errno // without the socket's address
	}
	explained := rawio.ExplainShortage(fmt.Errorf("the mock's hub cannot take another connection: %w", cause))
	refusal := ccl.Errorf(ccl.ErrUnavailable, "%w", explained)
	l.hub.noteShortage(refusal, true)

	// The hello is not waited for, which would hold up the next client. The reply can still be read after the hang-up.
	_, _ = conn.Write(wire.AppendReply(nil, wire.Reply{Err: refusal}))
}
