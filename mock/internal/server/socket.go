package server

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/rawio"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// socket is the hub's end of a connection from another process. One goroutine reads it. Replies are written
// by whichever goroutine took the step that made them, which spares the waking of another.
type socket struct {
	listener *Listener
	conn     *net.UnixConn
	// descriptor is conn's. It may be written to under writeMu, while isClosed is not set.
	descriptor int
	reader     socketReader
	spinner    rawio.Spinner
	// transfers hands the reading goroutine the reply to a request with a payload.
	transfers chan model.Reply

	// outboxMu is taken under the hub's lock, and so is never held over a system call.
	outboxMu sync.Mutex
	outbox   outgoing

	writeMu  sync.Mutex
	isClosed bool
	// spare is the outbox's other buffer.
	spare []byte
}

// outgoing is replies that have been encoded and not yet written.
type outgoing struct {
	frames []byte
	// file, if set, has its descriptor passed with them, and is then closed.
	file *os.File
}

func newSocket(listener *Listener, conn *net.UnixConn) (*socket, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &socket{listener: listener, conn: conn, transfers: make(chan model.Reply, 1)}
	s.reader.init(raw)
	err = raw.Control(func(descriptor uintptr) { s.descriptor = int(descriptor) })
	return s, err
}

// serve returns when the client has gone, or has sent something that is no frame.
func (s *socket) serve(pid int) {
	hub := s.listener.hub
	hub.countSocket(+1)
	defer hub.countSocket(-1)
	id := hub.open(s, pid)
	defer s.stopWriting()
	defer hub.disconnect(id)

	requests := wire.NewDecoder(&s.reader)
	isInLoop := false
	for {
		// A client that sent its last two requests together is in a loop of calls and syncs, and is about to send more.
		if isInLoop && requests.Buffered() == 0 {
			s.linger()
		}
		isInLoop = requests.Buffered() > 0
		envelope, err := requests.Request()
		if err != nil {
			return
		}
		hub.step(model.Request{Connection: id, Envelope: envelope})
		afterRequest, afterReply := wire.Payload(envelope.Request)
		if afterRequest <= 0 && afterReply <= 0 {
			continue
		}
		if err := s.transfer(<-s.transfers, requests, afterRequest); err != nil {
			return
		}
	}
}

// linger waits a moment for the next request outside Go's poller. That keeps a processor, so there must be one for each connection.
func (s *socket) linger() {
	if int(s.listener.connections.Load()) > s.listener.processors {
		return
	}
	times := &s.listener.hub.timing
	if !s.spinner.Spin(s.descriptor, times.Spin) {
		rawio.Linger(s.descriptor, times.ServerLinger)
	}
}

// transfer moves a request's payload, and sends its reply. The payload is incoming bytes from source, if any, and otherwise follows the reply.
func (s *socket) transfer(reply model.Reply, source io.Reader, incoming int) error {
	if incoming <= 0 {
		s.queue(reply)
		s.write(reply.Transfer.Bytes)
		s.listener.hub.step(model.TransferDone{Transfer: reply.Transfer})
		return nil
	}
	var err error
	if reply.Err == nil {
		_, err = io.ReadFull(source, reply.Transfer.Bytes)
	} else {
		_, err = io.CopyN(io.Discard, source, int64(incoming))
	}
	// This step comes before the reply, so that it orders the bytes before the client's next request on any connection.
	s.listener.hub.step(model.TransferDone{Transfer: reply.Transfer})
	if err != nil {
		return err
	}
	s.queue(reply)
	s.flush()
	return nil
}

func (s *socket) deliver(reply model.Reply) (needsFlush bool) {
	if reply.Transfer != nil {
		s.transfers <- reply
		return false
	}
	s.queue(reply)
	return !reply.Deferred
}

// queue adds the reply to the outbox.
func (s *socket) queue(reply model.Reply) {
	file := fileToPass(reply)
	s.outboxMu.Lock()
	defer s.outboxMu.Unlock()
	s.outbox.frames = wire.AppendReply(s.outbox.frames, reply.Reply)
	if file != nil {
		s.outbox.file = file
	}
}

// fileToPass returns the file whose descriptor goes with the reply, or nil. The caller must close it.
func fileToPass(reply model.Reply) *os.File {
	if shared, ok := reply.Share.(*sharedMemory); ok {
		return shared.takeFile()
	}
	if reply.LeakDescriptor {
		file, _ := os.Open(os.DevNull) // without it, the fault merely does not strike
		return file
	}
	return nil
}

func (s *socket) flush() { s.write(nil) }

// write sends the outbox, and then the payload. If that fails, it shuts the connection down, which ends its reading too.
func (s *socket) write(payload []byte) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.outboxMu.Lock()
	out := s.outbox
	s.outbox = outgoing{frames: s.spare[:0]}
	s.outboxMu.Unlock()
	s.spare = out.frames
	if out.file != nil {
		defer out.file.Close()
	}
	if s.isClosed {
		return
	}
	if err := s.send(out, payload); err != nil {
		_ = s.conn.CloseRead()
		_ = s.conn.CloseWrite()
	}
}

func (s *socket) send(out outgoing, payload []byte) error {
	times := &s.listener.hub.timing
	if out.file == nil && len(payload) == 0 {
		sent, err := rawio.Send(s.descriptor, out.frames)
		if err != nil || sent == len(out.frames) {
			return err
		}
		out.frames = out.frames[sent:]
	}

	limit := times.ReplyLimit
	if len(payload) > 0 {
		limit = times.TransferLimit
	}
	if out.file != nil {
		var sent int
		err := s.writeWithin(limit, func() (err error) {
			sent, _, err = s.conn.WriteMsgUnix(out.frames, syscall.UnixRights(int(out.file.Fd())), nil)
			return err
		})
		if err != nil || sent == len(out.frames) {
			return err
		}
		out.frames = out.frames[sent:]
	}
	message := net.Buffers{out.frames, payload}
	return s.writeWithin(limit, func() error {
		_, err := message.WriteTo(s.conn)
		return err
	})
}

// writeWithin gives up on a write once this process has been awake for the limit. After each nap, write must go on where it left off.
func (s *socket) writeWithin(limit time.Duration, write func() error) error {
	var clock awake.Clock
	deadline := clock.Now().Add(limit)
	for nap := clock.Nap(deadline); nap > 0; nap = clock.Nap(deadline) {
		if err := s.conn.SetWriteDeadline(time.Now().Add(nap)); err != nil {
			return err
		}
		if err := write(); !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
	return os.ErrDeadlineExceeded
}

// stopWriting waits for any write that is under way. The connection may then be closed.
func (s *socket) stopWriting() {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.isClosed = true
}

// socketReader reads a socket with [rawio.Receive], and waits for it in Go's poller.
type socketReader struct {
	raw syscall.RawConn
	// attempt is the method tryRead, bound once. Its argument and results are the fields below.
	attempt func(descriptor uintptr) bool
	data    []byte
	n       int
	err     error
}

func (r *socketReader) init(raw syscall.RawConn) {
	r.raw = raw
	r.attempt = r.tryRead
}

func (r *socketReader) Read(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	r.data = data
	err := r.raw.Read(r.attempt)
	r.data = nil
	if err != nil {
		return 0, err
	}
	return r.n, r.err
}

func (r *socketReader) tryRead(descriptor uintptr) (done bool) {
	var passed int
	r.n, passed, r.err = rawio.Receive(int(descriptor), r.data)
	if passed != rawio.NoDescriptor {
		_ = syscall.Close(passed) // no request comes with one
	}
	return !errors.Is(r.err, rawio.ErrWouldBlock)
}
