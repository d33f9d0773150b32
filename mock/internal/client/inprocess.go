package client

import (
	"context"
	"sync"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/server"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// InProcess returns a client of a hub in this process, whose waits last at most the timeout. It is safe for concurrent use.
func InProcess(hub *server.Hub, hello wire.Hello, timeout time.Duration) Client {
	c := &inProcess{hub: hub, hello: hello, timeout: timeout}
	c.idle = []*localConnection{c.connect()}
	return c
}

// inProcess borrows a connection for each request, so that one goroutine's wait holds up no other.
type inProcess struct {
	hub     *server.Hub
	hello   wire.Hello
	timeout time.Duration

	mu       sync.Mutex
	idle     []*localConnection
	isClosed bool
}

// localConnection has a timer for its waits, which costs each far less than a context with a timeout would.
type localConnection struct {
	*server.Local
	timer *time.Timer
	clock awake.Clock
}

func (c *inProcess) connect() *localConnection {
	conn := &localConnection{Local: c.hub.Connect()}
	conn.Send(wire.Envelope{Request: c.hello})
	<-conn.Replies() // the first hello of a connection cannot fail
	return conn
}

// borrow returns nil if the client is closed.
func (c *inProcess) borrow() *localConnection {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isClosed {
		return nil
	}
	if len(c.idle) == 0 {
		return c.connect()
	}
	conn := c.idle[len(c.idle)-1]
	c.idle = c.idle[:len(c.idle)-1]
	return conn
}

func (c *inProcess) giveBack(conn *localConnection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isClosed {
		conn.Close()
		return
	}
	c.idle = append(c.idle, conn)
}

func (c *inProcess) exchange(ctx context.Context, request wire.Request) model.Reply {
	conn := c.borrow()
	if conn == nil {
		return model.Reply{Reply: wire.Reply{Err: errClosed}}
	}
	defer c.giveBack(conn)
	conn.Send(enclose(request))
	select {
	case reply := <-conn.Replies():
		return reply
	default:
		return c.awaitReply(ctx, conn)
	}
}

func (c *inProcess) awaitReply(ctx context.Context, conn *localConnection) model.Reply {
	deadline := conn.clock.Now().Add(c.timeout)
	firstNap := min(c.timeout, longestNap)
	if conn.timer == nil {
		conn.timer = time.NewTimer(firstNap)
	} else {
		conn.timer.Reset(firstNap)
	}
	defer conn.timer.Stop()
	var cause error
	for cause == nil {
		select {
		case reply := <-conn.Replies():
			return reply
		case <-ctx.Done():
			cause = context.Cause(ctx)
		case <-conn.timer.C:
			if nap := conn.clock.Nap(deadline); nap > 0 {
				conn.timer.Reset(nap)
			} else {
				cause = timeoutCause(c.timeout)
			}
		}
	}
	conn.Send(wire.Envelope{Request: wire.Cancel{}})
	reply := <-conn.Replies()
	reply.Err = explainCancel(cause, reply.Err)
	return reply
}

func (c *inProcess) Do(ctx context.Context, request wire.Request) (wire.Result, error) {
	reply := c.exchange(ctx, request)
	return reply.Result, reply.Err
}

func (c *inProcess) Write(buffer ccl.Buffer, data []byte) error {
	view, err := c.view(buffer, len(data), true)
	copy(view, data)
	return err
}

func (c *inProcess) Read(buffer ccl.Buffer, data []byte) error {
	view, err := c.view(buffer, len(data), false)
	copy(data, view)
	return err
}

func (c *inProcess) View(buffer ccl.Buffer, writes bool) ([]byte, error) {
	return c.view(buffer, buffer.Size, writes)
}

func (c *inProcess) view(buffer ccl.Buffer, size int, writes bool) ([]byte, error) {
	reply := c.exchange(context.Background(), accessRequest(buffer, size, writes, true))
	return reply.View, reply.Err
}

// Close lets any request that is under way end first, but does not wait for it.
func (c *inProcess) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isClosed = true
	for _, conn := range c.idle {
		conn.Close()
	}
	c.idle = nil
	return nil
}
