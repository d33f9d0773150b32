package client

import (
	"context"
	"errors"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Dial returns a client of the hub at the address, whose waits last at most the timeout. It is not safe for concurrent use.
// If the hub goes, or stays silent for well past the timeout, that request and all later ones are a [ccl.ErrRemote].
// If the host denies this process or the hub a descriptor or memory, the error is a [ccl.ErrUnavailable] with the cause and the cure.
//
// Large buffers are memory that the client shares with the hub. From another host no descriptor arrives, and all bytes go over the socket.
func Dial(ctx context.Context, address string, hello wire.Hello, timeout time.Duration, times timing.Hub) (Client, error) {
	conn, err := dialConnection(ctx, address, timeout, times)
	if err != nil {
		return nil, err
	}
	c := &remote{conn: conn, mappings: newMappings(), unsynced: map[uint64]bool{}}
	if _, err := c.Do(ctx, hello); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// remote saves round trips in three ways: it uses mapped buffers without asking while that is safe, it sends a call with its sync,
// and in a long run of calls it waits for no replies.
type remote struct {
	conn     *connection
	mappings *mappings
	loop     callLoop
	// unsynced holds the streams that may have calls pending. While there is none, the hub could object to no access.
	unsynced map[uint64]bool
	// mayGoQuiet is [wire.Result.MayGoQuiet] of the last reply.
	mayGoQuiet bool
}

func (c *remote) Do(ctx context.Context, request wire.Request) (wire.Result, error) {
	switch request := request.(type) {
	case wire.Alloc:
		return c.alloc(ctx, request)
	case wire.Fill:
		c.unsynced[request.Stream] = true
	case wire.LaunchGraph:
		c.unsynced[request.Stream] = true
	case wire.Enqueue:
		for i := range request.Calls {
			c.unsynced[request.Calls[i].Stream] = true
		}
		if c.mayGoQuiet {
			request.IsQuiet = true
			return wire.Result{}, c.conn.hold(enclose(request), false)
		}
		if c.loop.mayHold(request) {
			c.loop.noteHeld()
			request.DeferReply = true
			return wire.Result{}, c.conn.hold(enclose(request), true)
		}
	}
	result, err := c.exchange(ctx, request, nil)
	if err != nil {
		return result, err
	}
	switch request := request.(type) {
	case wire.SyncStream:
		delete(c.unsynced, request.Stream)
	case wire.Checkpoint: // which fails if any call is unsynced. A stream that has only captured calls is never synced
		clear(c.unsynced)
	case wire.Free:
		c.mappings.remove(request.Buffer)
	}
	return result, nil
}

// exchange makes a round trip. The payload is the bytes to write, or the room for those to read.
func (c *remote) exchange(ctx context.Context, request wire.Request, payload []byte) (wire.Result, error) {
	replies, err := c.conn.exchange(ctx, enclose(request), payload)
	c.mayGoQuiet = replies.Result.MayGoQuiet
	if err != nil {
		c.loop = callLoop{}
		return wire.Result{}, err
	}
	return replies.Result, c.loop.noteReplies(request, replies)
}

func (c *remote) alloc(ctx context.Context, request wire.Alloc) (wire.Result, error) {
	request.Share = request.Size >= wire.ShareFrom
	result, err := c.exchange(ctx, request, nil)
	if descriptor, ok := c.conn.takeDescriptor(); ok {
		c.mappings.add(result.Handle, descriptor, request.Size)
	}
	return result, err
}

func (c *remote) Write(buffer ccl.Buffer, data []byte) error {
	view, err := c.view(buffer, len(data), true)
	if view == nil && err == nil {
		_, err = c.exchange(context.Background(), accessRequest(buffer, len(data), true, false), data)
	}
	copy(view, data)
	return err
}

func (c *remote) Read(buffer ccl.Buffer, data []byte) error {
	view, err := c.view(buffer, len(data), false)
	if view == nil && err == nil {
		_, err = c.exchange(context.Background(), accessRequest(buffer, len(data), false, false), data)
	}
	copy(data, view)
	return err
}

func (c *remote) View(buffer ccl.Buffer, writes bool) ([]byte, error) {
	return c.view(buffer, buffer.Size, writes)
}

// view returns the first size bytes of the buffer, or nil if they are not all mapped.
func (c *remote) view(buffer ccl.Buffer, size int, writes bool) ([]byte, error) {
	view := c.mappings.find(buffer.Handle, buffer.Offset, size)
	if view == nil || len(c.unsynced) == 0 {
		return view, nil
	}
	if _, err := c.exchange(context.Background(), accessRequest(buffer, size, writes, true), nil); err != nil {
		return nil, err
	}
	return view, nil
}

func (c *remote) Close() error {
	c.mappings.unmapAll()
	return c.conn.close(errClosed)
}
