package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/rawio"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// connection is a socket to the hub, which carries one round trip at a time. A round trip that is
// answered quickly sets no timer and wakes no other thread: those would cost more than the trip itself.
type connection struct {
	// socket is in Go's poller only during a long wait, since that would wake a thread for every reply.
	socket  int
	timeout time.Duration
	timing  timing.Hub
	replies *wire.Decoder
	// hubPID is the process at the other end of the socket, or 0 if that is not known.
	hubPID int
	// clock times the long waits.
	clock awake.Clock
	// passed is the descriptor that came with the last reply, or [rawio.NoDescriptor].
	passed int
	// isReplyOwed says that the reply to a held request comes before the next.
	isReplyOwed bool
	// wasSlow says that the last wait for the hub outlasted a linger.
	wasSlow bool
	spinner rawio.Spinner
	// trip is the context of the round trip that is under way, and watch is set once that has been slow.
	trip  context.Context
	watch *cancelWatch

	// mu guards what follows, and the writing of the socket. The hold's timer and a cancel write from other goroutines.
	mu sync.Mutex
	// unsent holds the requests that are being held, or the one that is being sent.
	unsent      []byte
	holdTimer   *time.Timer
	isHoldTimed bool
	// err is set once the socket is closed.
	err error
}

// replies is what a round trip brings back.
type replies struct {
	wire.Reply
	// heldErr is the error of the request that was held before it, if any.
	heldErr error
}

func dialConnection(ctx context.Context, address string, timeout time.Duration, times timing.Hub) (*connection, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", address)
	if err != nil {
		return nil, unreachable(err)
	}
	defer conn.Close()
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return nil, err
	}
	c := &connection{timeout: timeout, timing: times, passed: rawio.NoDescriptor}
	c.replies = wire.NewDecoder(c)
	c.hubPID, _ = proc.Peer(conn.(*net.UnixConn))
	var duplicateErr error
	err = raw.Control(func(descriptor uintptr) {
		c.socket, duplicateErr = unix.FcntlInt(descriptor, unix.F_DUPFD_CLOEXEC, 0)
	})
	if err := errors.Join(err, duplicateErr); err != nil {
		return nil, unreachable(err)
	}
	return c, nil
}

// unreachable is a [ccl.ErrUnavailable] if it is the host that lacks something.
func unreachable(err error) error {
	return rawio.ExplainShortage(fmt.Errorf("cannot reach the mock's hub: %w", err))
}

// mostHeld is how many bytes of requests are worth a write of their own.
const mostHeld = 16 << 10

// hold keeps a request back until the next exchange, or at most for the hold time. It must have asked for no reply, or for a deferred one.
func (c *connection) hold(envelope wire.Envelope, hasReply bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return c.err
	}
	c.unsent = wire.AppendRequest(c.unsent, envelope)
	c.isReplyOwed = hasReply
	if len(c.unsent) >= mostHeld {
		_ = c.flush() // a broken socket fails the next exchange too
		return nil
	}
	// A timer that an earlier hold has set is left to run, though it may then send this one early.
	switch {
	case c.holdTimer == nil:
		c.holdTimer = time.AfterFunc(c.timing.Hold, c.endHold)
	case !c.isHoldTimed:
		c.holdTimer.Reset(c.timing.Hold)
	}
	c.isHoldTimed = true
	return nil
}

func (c *connection) endHold() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isHoldTimed = false
	_ = c.flush() // a broken socket fails the next exchange too
}

// exchange sends the request and returns its reply. The payload is as [wire.Payload] has it, in either direction.
// An error means that the two sides are out of step for good, so it closes the connection.
func (c *connection) exchange(ctx context.Context, envelope wire.Envelope, payload []byte) (replies, error) {
	afterRequest, afterReply := wire.Payload(envelope.Request)
	err := c.send(envelope, payload[:afterRequest])
	// A hub that refuses a client answers and hangs up, perhaps before the hello.
	_, isHello := envelope.Request.(wire.Hello)
	if err != nil && !isHello {
		return replies{}, c.lose(err)
	}
	got, err := c.receive(ctx, payload[:afterReply])
	if err != nil {
		return replies{}, c.lose(err)
	}
	return got, nil
}

// send writes whatever is held, then the request, then the payload.
func (c *connection) send(envelope wire.Envelope, payload []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsent = wire.AppendRequest(c.unsent, envelope)
	if len(payload) < wire.ShareFrom { // a copy is cheaper than a second write
		c.unsent = append(c.unsent, payload...)
		return c.flush()
	}
	if err := c.flush(); err != nil {
		return err
	}
	return c.write(payload)
}

// flush and write need the lock.
func (c *connection) flush() error {
	err := c.write(c.unsent)
	c.unsent = c.unsent[:0]
	return err
}

func (c *connection) write(data []byte) error {
	if c.err != nil {
		return c.err
	}
	for {
		sent, err := rawio.Send(c.socket, data)
		if err != nil || sent == len(data) {
			return err
		}
		data = data[sent:]
		if err := c.awaitRoom(); err != nil {
			return err
		}
	}
}

func (c *connection) receive(ctx context.Context, payload []byte) (replies, error) {
	c.trip = ctx
	defer c.endTrip()
	var got replies
	if c.isReplyOwed {
		c.isReplyOwed = false
		c.spinner.Spin(c.socket, c.timing.Spin) // in a loop, the other ranks are about to make their calls too
		held, err := c.replies.Reply()
		if err != nil {
			return replies{}, err
		}
		got.heldErr = held.Err
	}
	var err error
	got.Reply, err = c.replies.Reply()
	if err != nil {
		return replies{}, err
	}
	if got.Err == nil {
		_, err = io.ReadFull(c.replies, payload)
	} else if c.watch != nil {
		got.Err = explainCancel(c.cancelCause(), got.Err)
	}
	return got, err
}

// Read is the source of the decoder. It waits until the hub has sent something, and keeps any descriptor that comes with that.
func (c *connection) Read(data []byte) (int, error) {
	for len(data) > 0 {
		if err := c.awaitReply(); err != nil {
			return 0, err
		}
		n, passed, err := rawio.Receive(c.socket, data)
		if passed != rawio.NoDescriptor {
			c.passed = passed
		}
		if !errors.Is(err, rawio.ErrWouldBlock) {
			return n, err
		}
	}
	return 0, nil
}

// awaitReply returns when the hub may have sent something. It lingers first, unless the last wait was too long for that to pay.
func (c *connection) awaitReply() error {
	start := time.Now()
	linger := c.timing.ClientLinger
	if c.wasSlow {
		linger = 0
	}
	var err error
	if !rawio.Linger(c.socket, linger) {
		err = c.awaitSlowReply()
	}
	c.wasSlow = time.Since(start) > c.timing.ClientLinger
	return err
}

// takeDescriptor returns the one that came with the last reply, if any. The caller must close it.
func (c *connection) takeDescriptor() (int, bool) {
	descriptor := c.passed
	c.passed = rawio.NoDescriptor
	return descriptor, descriptor != rawio.NoDescriptor
}

// lose closes the connection because of err, and returns the error that all its requests get from now on.
func (c *connection) lose(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET) {
		err = errors.New("it has closed the connection")
	}
	_ = c.close(ccl.Errorf(ccl.ErrRemote, "lost the mock's hub: %w", err))
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// close does nothing if the connection is closed already. Otherwise later requests get why as their error.
func (c *connection) close(why error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return nil
	}
	c.err = why
	if c.holdTimer != nil {
		c.holdTimer.Stop()
	}
	return unix.Close(c.socket)
}
