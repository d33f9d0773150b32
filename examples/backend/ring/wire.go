package ring

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// label tells a message from all others. From and To are ranks of the job.
type label struct {
	Comm     [16]byte
	From, To int32
	// Call counts the communicator's collectives, or the transfers from one rank to another.
	Call, Step int32
}

type header struct {
	Label label
	Size  int64
}

// wire is a rank's place in the ring: it hears from the rank before it, and passes on to the next what is not its own.
type wire struct {
	rank           int32
	next, previous net.Conn
	// alive ends when the ring breaks.
	alive context.Context
	fail  context.CancelCauseFunc

	mu      sync.Mutex
	inbox   map[label]chan []byte
	written chan struct{} // closed once the latest message is out
}

func connect(ctx context.Context, seat ccl.Seat) (_ *wire, err error) {
	address := seat.Address
	if address == "" {
		address = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()

	// The store is the job's own, so only its ranks learn the password.
	password := rand.Text()
	if err := seat.Store.Set(ctx, fmt.Sprint("ring/", seat.Rank), []byte(listener.Addr().String()+" "+password)); err != nil {
		return nil, err
	}
	values, err := seat.Store.Get(ctx, fmt.Sprint("ring/", (seat.Rank+1)%seat.Size))
	if err != nil {
		return nil, err
	}
	nextAddress, nextPassword, _ := strings.Cut(string(values[0]), " ")
	w := &wire{rank: int32(seat.Rank), inbox: map[label]chan []byte{}, written: make(chan struct{})}
	if w.next, err = new(net.Dialer).DialContext(ctx, "tcp", nextAddress); err != nil {
		return nil, err
	}
	if _, err = io.WriteString(w.next, nextPassword); err == nil {
		w.previous, err = accept(listener, password)
	}
	if err != nil {
		w.next.Close()
		return nil, err
	}
	close(w.written)
	w.alive, w.fail = context.WithCancelCause(context.Background())
	go func() { w.close(w.listen()) }()
	return w, nil
}

func accept(listener net.Listener, password string) (net.Conn, error) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return nil, err
		}
		said := make([]byte, len(password))
		_ = conn.SetReadDeadline(time.Now().Add(10 * time.Second))
		if _, err := io.ReadFull(conn, said); err == nil && string(said) == password {
			return conn, conn.SetReadDeadline(time.Time{})
		}
		conn.Close()
	}
}

// close hangs up on both sides, so that news of a lost rank goes all the way round.
func (w *wire) close(cause error) {
	w.fail(ccl.Errorf(ccl.ErrRemote, "the ring is broken: %w", cause))
	w.next.Close()
	w.previous.Close()
}

func (w *wire) listen() error {
	for {
		var h header
		if err := binary.Read(w.previous, binary.LittleEndian, &h); err != nil {
			return err
		}
		data := make([]byte, h.Size)
		if _, err := io.ReadFull(w.previous, data); err != nil {
			return err
		}
		w.post(h.Label, data)
	}
}

// send never waits for the receiver.
func (w *wire) send(l label, data []byte) { w.post(l, bytes.Clone(data)) }

// post writes on another goroutine: if every rank stopped reading in order to write, the ring would jam.
func (w *wire) post(l label, data []byte) {
	if l.To == w.rank {
		w.slot(l) <- data
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	earlier, written := w.written, make(chan struct{})
	w.written = written
	go func() {
		defer close(written)
		<-earlier
		head, _ := binary.Append(nil, binary.LittleEndian, header{l, int64(len(data))})
		if _, err := (&net.Buffers{head, data}).WriteTo(w.next); err != nil {
			w.close(err)
		}
	}()
}

func (w *wire) slot(l label) chan []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.inbox[l] == nil {
		w.inbox[l] = make(chan []byte, 1)
	}
	return w.inbox[l]
}

func (w *wire) receive(ctx context.Context, l label) ([]byte, error) {
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.inbox, l)
	}()
	select {
	case data := <-w.slot(l):
		return data, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
