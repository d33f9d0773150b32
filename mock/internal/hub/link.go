package hub

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Link is a session seen from the client. Over a socket, it carries one request at a time.
type Link interface {
	// Do sends a request and returns its reply. If ctx ends first, a wait is answered with an [ccl.ErrTimeout].
	Do(ctx context.Context, request Request) (Values, error)
	// Close ends the session, as the exit of a process would.
	Close() error
}

// Link returns a client within this process. Unlike a socket, it takes requests from several goroutines at once.
func (h *Hub) Link() Link { return &directLink{first: &session{hub: h}} }

type directLink struct {
	// first holds the client. Each later request has a session of its own.
	first *session
}

func (l *directLink) Do(ctx context.Context, request Request) (Values, error) {
	s, woken := l.first, make(chan reply, 1)
	if request.Op != OpHello {
		s = &session{hub: s.hub, client: s.client, wake: func(r reply) { woken <- r }}
	}
	result, answered := s.handle(request)
	if !answered {
		select {
		case result = <-woken:
		case <-ctx.Done():
			s.handle(Request{Op: OpCancel})
			result = <-woken
		}
	}
	if request.Op == OpWrite {
		copy(result.window, request.Data)
	} else {
		copy(request.Data, result.window)
	}
	return result.values, result.err
}

func (l *directLink) Close() error {
	l.first.close()
	return nil
}

// Dial returns a session with the hub that a [Server] serves. A hub that is silent for patience is given up.
func Dial(ctx context.Context, address string, patience time.Duration) (Link, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", address)
	if err != nil {
		return nil, err
	}
	return &socketLink{conn: conn, replies: decoder{source: bufio.NewReader(conn)}, patience: patience}, nil
}

type socketLink struct {
	conn     net.Conn
	replies  decoder
	outgoing []byte
	patience time.Duration
}

func (l *socketLink) Do(ctx context.Context, request Request) (Values, error) {
	result, err := l.exchange(ctx, request)
	if err != nil {
		_ = l.conn.Close() // the two sides are out of step for good
		return Values{}, ccl.Errorf(ccl.ErrRemote, "lost the mock's hub: %w", err)
	}
	return result.values, result.err
}

func (l *socketLink) exchange(ctx context.Context, request Request) (reply, error) {
	if err := l.conn.SetDeadline(time.Now().Add(l.patience)); err != nil {
		return reply{}, err
	}
	l.outgoing = appendRequest(l.outgoing[:0], request)
	message := net.Buffers{l.outgoing}
	if request.Op == OpWrite {
		message = append(message, request.Data)
	}
	if _, err := message.WriteTo(l.conn); err != nil {
		return reply{}, err
	}
	if ctx.Done() != nil {
		defer l.cancelWith(ctx)()
	}
	result := l.replies.reply()
	if l.replies.err == nil && result.err == nil && request.Op == OpRead {
		if _, err := io.ReadFull(l.replies.source, request.Data); err != nil {
			return reply{}, fmt.Errorf("reading device memory: %w", err)
		}
	}
	return result, l.replies.err
}

// cancelWith's result makes sure that a late cancel is sent before the next request, which it would otherwise hit.
func (l *socketLink) cancelWith(ctx context.Context) (finish func()) {
	sent := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_, _ = l.conn.Write(appendRequest(nil, Request{Op: OpCancel})) // a broken socket also ends the read
		close(sent)
	})
	return func() {
		if !stop() {
			<-sent
		}
	}
}

func (l *socketLink) Close() error { return l.conn.Close() }
