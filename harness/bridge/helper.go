package bridge

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/proc"
)

// helper is a rank's connection to its Python process. It is safe for concurrent use.
type helper struct {
	conn net.Conn
	// store is the one that the helper's questions are about.
	store ccl.Store
	// timeout bounds each request, question and write, in time that this rank is awake.
	timeout time.Duration
	// alive ends once the process has been reaped. Its cause says how that ended.
	alive context.Context

	writing sync.Mutex

	mu      sync.Mutex
	lastID  uint64
	pending map[uint64]pendingRequest
}

// pendingRequest waits for its reply.
type pendingRequest struct {
	reply chan reply
	// into takes the bytes that follow a successful reply.
	into []byte
}

// newHelper returns a helper that reads from conn. Once conn has ended it calls reap, which says how the process did.
func newHelper(conn net.Conn, store ccl.Store, timeout time.Duration, reap func() error) *helper {
	alive, die := context.WithCancelCause(context.Background())
	h := &helper{conn: conn, store: store, timeout: timeout, alive: alive, pending: map[uint64]pendingRequest{}}
	go func() {
		h.listen()
		die(reap())
	}()
	return h
}

// startHelper starts the process. One that outlives its socket by the grace is killed.
func startHelper(seat ccl.Seat, chosen choice, exitGrace time.Duration) (*helper, error) {
	cmd, conn, err := startPython(seat, chosen, exitGrace)
	if err != nil {
		return nil, err
	}
	reap := func() error {
		spare := awake.AfterFunc(exitGrace, func() { _ = cmd.Process.Kill() })
		defer spare()
		_ = cmd.Wait() // the state says how it ended
		return fmt.Errorf("the Python helper (%s) %s", chosen.python, proc.ExitOf(cmd.ProcessState))
	}
	return newHelper(conn, seat.Store, seat.Timeout, reap), nil
}

// listen takes the helper's messages until the socket ends or one makes no sense, and then closes the socket.
func (h *helper) listen() {
	defer h.conn.Close()
	reader := bufio.NewReader(h.conn)
	for {
		line, err := reader.ReadBytes('\n')
		if err != nil {
			return
		}
		var message fromHelper
		if err := json.Unmarshal(line, &message); err != nil {
			return
		}
		if message.Question != nil {
			go h.answer(*message.Question)
			continue
		}
		if message.Reply == nil || !h.deliver(*message.Reply, reader) {
			return
		}
	}
}

// deliver gives a reply, and any bytes that follow it, to its request. It reports whether there is one, and all its bytes came.
func (h *helper) deliver(r reply, following io.Reader) bool {
	h.mu.Lock()
	waiting, found := h.pending[r.ID]
	delete(h.pending, r.ID)
	h.mu.Unlock()
	if !found {
		return false
	}
	if r.Failure == nil {
		if _, err := io.ReadFull(following, waiting.into); err != nil {
			return false
		}
	}
	waiting.reply <- r
	return true
}

// answer serves the helper's use of the store.
func (h *helper) answer(q question) {
	ctx, cancel := awake.WithTimeout(h.alive, h.timeout, context.DeadlineExceeded)
	defer cancel()
	a := answer{header: header{Op: answerOp, ID: q.ID}}
	var err error
	switch q.Store {
	case storeSet:
		err = h.store.Set(ctx, q.Key, q.Value)
	case storeGet:
		a.Value, err = getOne(ctx, h.store, q.Key)
	default:
		err = fmt.Errorf("the store cannot %q", q.Store)
	}
	if err != nil {
		a.Error = err.Error()
	}
	h.send(a, nil)
}

func getOne(ctx context.Context, store ccl.Store, key string) ([]byte, error) {
	values, err := store.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// send writes a message and the bytes that follow it. On a failure it closes the socket, which ends the helper and every request.
func (h *helper) send(message any, data []byte) {
	line, _ := json.Marshal(message) // only numbers and text
	h.writing.Lock()
	defer h.writing.Unlock()
	if err := awake.Write(h.conn, h.timeout, append(line, '\n'), data); err != nil {
		_ = h.conn.Close()
	}
}

// exchange is one request, with what goes along with it and with its reply.
type exchange struct {
	request request
	// result points to where the reply's result is decoded. It is nil if there is none.
	result any
	// data follows the request, and into takes the bytes that follow the reply.
	data, into []byte
	// limit replaces the helper's timeout.
	limit time.Duration
}

// ask makes a request that has no result, as [helper.do] does.
func (h *helper) ask(ctx context.Context, r request) error { return h.do(ctx, exchange{request: r}) }

// do sends the request and waits for its reply. It returns the helper's failure, how the helper died,
// or a [ccl.ErrTimeout] if ctx ends or the limit passes. Giving up on a read ends the helper.
func (h *helper) do(ctx context.Context, e exchange) error {
	limit := cmp.Or(e.limit, h.timeout)
	waiting, cancel := awake.WithTimeout(context.Background(), limit, context.DeadlineExceeded)
	defer cancel()

	id, replies := h.expectReply(e.into)
	e.request.setHeader(header{Op: e.request.op(), ID: id})
	h.send(e.request, e.data)

	var err error
	select {
	case r := <-replies:
		return r.decode(e.result)
	case <-h.alive.Done():
		return context.Cause(h.alive)
	case <-ctx.Done():
		err = ccl.Errorf(ccl.ErrTimeout, "gave up waiting for the library's %s: %w", e.request.op(), context.Cause(ctx))
	case <-waiting.Done():
		err = ccl.Errorf(ccl.ErrTimeout, "gave up waiting for the library's %s after %s", e.request.op(), limit)
	}
	if e.into != nil {
		h.stop() // a late reply must not write to the caller's memory
	}
	return err
}

// expectReply returns an id for a request, and the channel that its reply will come on.
func (h *helper) expectReply(into []byte) (uint64, <-chan reply) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastID++
	waiting := pendingRequest{reply: make(chan reply, 1), into: into}
	h.pending[h.lastID] = waiting
	return h.lastID, waiting.reply
}

// decode returns the reply's failure, or else decodes its result, unless result is nil.
func (r reply) decode(result any) error {
	if r.Failure != nil {
		return r.Failure.err()
	}
	if result == nil {
		return nil
	}
	if err := json.Unmarshal(r.Result, result); err != nil {
		return fmt.Errorf("the Python helper gave the result %s: %w", r.Result, err)
	}
	return nil
}

// stop ends the helper, and returns once its process is gone.
func (h *helper) stop() {
	_ = h.conn.Close()
	<-h.alive.Done()
}
