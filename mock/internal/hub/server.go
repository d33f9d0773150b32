package hub

import (
	"bufio"
	"context"
	"io"
	"net"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/allcheck/allcheck/mock/internal/wire"

	"github.com/allcheck/allcheck/internal/proc"
)

// wakeLimit bounds a write made under the hub's lock. The client is waiting to read it, so it never blocks in practice.
const wakeLimit = time.Second

// AddressVariable tells the drop-in libraries where their hub is.
const AddressVariable = "_ALLCHECK_MOCK_HUB"

// Server lets other processes of this user reach a hub.
type Server struct {
	listener *net.UnixListener
	stop     context.CancelFunc
	sessions sync.WaitGroup
}

// Serve listens on a socket of its own.
func (h *Hub) Serve() (*Server, error) {
	listener, err := proc.ListenPrivate("allcheck-mock-")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	server := &Server{listener: listener, stop: stop}
	if h.order != nil {
		server.sessions.Go(func() { h.order.run(ctx) })
	}
	server.sessions.Go(func() {
		for {
			conn, err := listener.AcceptUnix()
			if err != nil {
				return
			}
			server.sessions.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { _ = conn.CloseRead() })()
				if pid, isOwner := proc.Peer(conn); isOwner {
					h.converse(conn, pid)
				}
			})
		}
	})
	return server, nil
}

// Address is what [Dial] takes.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Close ends every session. The hub then holds its last findings.
func (s *Server) Close() error {
	err := s.listener.Close()
	s.stop()
	s.sessions.Wait()
	return err
}

// transferLimit bounds the sending of device memory to a client that has stopped reading.
const transferLimit = 5 * time.Minute

// conversation is a session over a socket.
type conversation struct {
	session
	conn     *net.UnixConn
	requests decoder
	// typed is set for a client that speaks package wire, as the drop-in does.
	typed *wire.Decoder
	// owed is a reply that goes out with the next.
	owed     []byte
	isInLoop bool
}

// converse serves one session until the client goes, or breaks the protocol.
func (h *Hub) converse(conn *net.UnixConn, pid int) {
	source := bufio.NewReader(conn)
	c := &conversation{session: session{hub: h, pid: pid}, conn: conn, requests: decoder{source: source}}
	// A frame of package wire starts with its size, and a Go client with OpHello, which is 0.
	if first, err := source.Peek(1); err == nil && first[0] != 0 {
		c.typed = wire.NewDecoder(source)
	}
	h.conversations.Add(1)
	defer h.conversations.Add(-1)
	c.wake = func(r reply) {
		if c.client.isOrdered() {
			c.replyInTurn(func() { c.send(r, wakeLimit) })
		} else {
			c.send(r, wakeLimit)
		}
	}
	defer c.close()
	for inStep := true; inStep; {
		// A client in a loop is about to send more. Waiting for it keeps a processor, so there must be one for each.
		if c.isInLoop && source.Buffered() == 0 && int(h.conversations.Load()) <= runtime.GOMAXPROCS(0) {
			linger(conn, 200*time.Microsecond)
		}
		request := c.nextRequest()
		c.isInLoop = c.isInLoop && request.Op == OpSync || request.isHeld()
		if c.requests.err != nil {
			return
		}
		switch effect := c.sabotage(request); {
		case effect.Crash:
			c.send(reply{err: errCrash}, wakeLimit)
			continue
		case effect.Hang:
			continue
		default:
			time.Sleep(effect.Delay)
		}
		if c.client.isOrdered() {
			c.inTurn(request, func() { inStep = c.hear(request, true) })
		} else {
			inStep = c.hear(request, false)
		}
	}
}

// hear returns false if the request's data did not arrive.
func (c *conversation) hear(request Request, inTurn bool) bool {
	result, answered := c.handle(request)
	if request.carries(OpWrite) {
		if !receive(c.requests.source, result, request.Args[2]) {
			return false
		}
		c.hub.publishWrites()
	}
	if !request.carries(OpRead) {
		result.window = nil
	}
	switch {
	case answered && request.isHeld() && c.owed == nil && !inTurn:
		result.err = c.hub.expanded(result.err)
		c.owed = appendReply(nil, result)
	case answered && inTurn:
		c.hub.mu.Lock()
		defer c.hub.mu.Unlock()
		c.replyInTurn(func() { c.send(result, transferLimit) })
	case answered:
		c.send(result, transferLimit)
	}
	return true
}

func (c *conversation) send(r reply, limit time.Duration) {
	r.err = c.hub.expanded(r.err)
	_ = c.conn.SetWriteDeadline(time.Now().Add(limit))
	encoded := appendReply(c.owed, r)
	if c.typed != nil {
		encoded = wire.AppendReply(nil, toWire(r))
	}
	if c.owed = nil; writeReply(c.conn, encoded, r) != nil {
		_ = c.conn.Close() // ends the next read
	}
}

// publishWrites orders what this goroutine has written outside the lock before any later request. The client's next may come on another session.
func (h *Hub) publishWrites() {
	h.mu.Lock()
	defer h.mu.Unlock()
}

func writeReply(conn *net.UnixConn, encoded []byte, r reply) error {
	defer runtime.KeepAlive(r.owner)
	if r.shared != nil {
		defer r.shared.Close()
		_, _, err := conn.WriteMsgUnix(encoded, syscall.UnixRights(int(r.shared.Fd())), nil)
		return err
	}
	message := net.Buffers{encoded, r.window}
	_, err := message.WriteTo(conn)
	return err
}

// receive takes the bytes that follow an OpWrite, even one that was refused.
func receive(source io.Reader, result reply, size int64) bool {
	var err error
	if result.err == nil {
		_, err = io.ReadFull(source, result.window)
	} else {
		_, err = io.CopyN(io.Discard, source, size)
	}
	return err == nil
}
