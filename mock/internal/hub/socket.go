package hub

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Dial returns a session with the hub that a [Server] serves, for a client that has no other. A hub that is silent for patience is given up.
func Dial(ctx context.Context, address string, patience time.Duration) (Link, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", address)
	if err != nil {
		return nil, err
	}
	l := &socketLink{conn: conn.(*net.UnixConn), patience: patience, passed: -1}
	l.replies.source, l.holder.conn = bufio.NewReader(l), l.conn
	return &mappingLink{socket: l, mapped: map[int64][]byte{}, unsynced: map[uint64]bool{}}, nil
}

type socketLink struct {
	conn     *net.UnixConn
	replies  decoder
	outgoing []byte
	holder   holder
	patience time.Duration
	// passed is the descriptor that came with the last reply, or -1.
	passed  int
	control [64]byte
}

// Read keeps the descriptor that a plain read would drop.
func (l *socketLink) Read(data []byte) (int, error) {
	linger(l.conn, 2*time.Millisecond)
	n, controlSize, _, _, err := l.conn.ReadMsgUnix(data, l.control[:])
	if messages, _ := syscall.ParseSocketControlMessage(l.control[:controlSize]); len(messages) > 0 {
		if fds, _ := syscall.ParseUnixRights(&messages[0]); len(fds) > 0 {
			l.passed = fds[0]
		}
	}
	return max(n, 0), err
}

func (l *socketLink) do(ctx context.Context, request Request) (Values, error) {
	if l.holder.hold(request) {
		return Values{}, nil
	}
	result, err := l.exchange(ctx, request)
	if err != nil {
		_ = l.conn.Close() // the two sides are out of step for good
		return Values{}, ccl.Errorf(ccl.ErrRemote, "lost the mock's hub: %w", err)
	}
	return result.values, l.holder.settle(request, result.err)
}

func (l *socketLink) exchange(ctx context.Context, request Request) (reply, error) {
	if err := l.conn.SetDeadline(time.Now().Add(l.patience)); err != nil {
		return reply{}, err
	}
	l.outgoing = appendRequest(l.outgoing[:0], request)
	message := net.Buffers{l.outgoing}
	if request.carries(OpWrite) {
		message = append(message, request.Data)
	}
	if err := l.holder.send(message...); err != nil {
		return reply{}, err
	}
	if ctx.Done() != nil {
		defer l.cancelWith(ctx)()
	}
	if l.holder.isOwed {
		l.holder.isOwed, l.holder.refusal = false, cmp.Or(l.holder.refusal, l.replies.reply().err)
	}
	result := l.replies.reply()
	if l.replies.err == nil && result.err == nil && request.carries(OpRead) {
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
