package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/proc"
)

//go:embed helper/*.py
var sources embed.FS

// modules are in the order in which they import each other.
var modules = []string{"allcheck_wire", "allcheck_library", "allcheck_torch", "allcheck_nixl", "allcheck_paddle", "allcheck_server"}

func source(name string) string {
	text, _ := sources.ReadFile("helper/" + name + ".py") // embedded, so it is there
	return string(text)
}

// fields is a message to the helper.
type fields map[string]any

// message is one from the helper: a reply or, if Store is set, a question of its own.
type message struct {
	ID          uint64
	Error, Kind string
	Handle      uint64
	Rank, Size  int
	Library     library

	Store, Key string
	Value      []byte
}

var errorKinds = map[string]error{
	"unavailable": ccl.ErrUnavailable, "invalid": ccl.ErrInvalidArgument,
	"memory": ccl.ErrOutOfMemory, "timeout": ccl.ErrTimeout, "remote": ccl.ErrRemote,
}

func (m message) err() error {
	if kind := errorKinds[m.Kind]; kind != nil {
		return ccl.Errorf(kind, "%s", m.Error)
	}
	if m.Error != "" {
		return errors.New(m.Error)
	}
	return nil
}

// helper is a rank's Python process. It shares the rank's process group and output.
type helper struct {
	cmd   *exec.Cmd
	conn  net.Conn
	seat  ccl.Seat
	alive context.Context

	writing sync.Mutex

	mu      sync.Mutex
	lastID  uint64
	pending map[uint64]pendingCall
}

type pendingCall struct {
	reply chan message
	// into takes the bytes that follow a successful reply.
	into []byte
}

// exitGrace is how long a helper may take to exit once its socket has closed.
const exitGrace = 2 * time.Second

func startHelper(seat ccl.Seat) (*helper, error) {
	conn, theirs, err := proc.SocketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	var program [][2]string
	for _, name := range modules {
		program = append(program, [2]string{name, source(name)})
	}
	encoded, _ := json.Marshal(program) // only text
	python := cmp.Or(seat.Settings["python"], "python3")
	cmd := exec.Command(python, "-c", source("bootstrap"))
	cmd.Env, cmd.ExtraFiles, cmd.WaitDelay = environment(seat), []*os.File{theirs}, exitGrace
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(encoded), os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		_ = conn.Close()
		return nil, ccl.Errorf(ccl.ErrUnavailable, "cannot run Python (%w): install Python 3.9 or later with the backend's package, and name it in the python setting", err)
	}
	h := &helper{cmd: cmd, conn: conn, seat: seat, pending: map[uint64]pendingCall{}}
	var die context.CancelCauseFunc
	h.alive, die = context.WithCancelCause(context.Background())
	go func() {
		h.listen()
		kill := time.AfterFunc(exitGrace, func() { _ = cmd.Process.Kill() })
		defer kill.Stop()
		_ = cmd.Wait() // the state says how it ended
		die(fmt.Errorf("the Python helper (%s) %s", python, proc.ExitOf(cmd.ProcessState)))
	}()
	return h, nil
}

func (h *helper) listen() {
	defer h.conn.Close()
	for reader := bufio.NewReader(h.conn); ; {
		var m message
		line, err := reader.ReadBytes('\n')
		if err != nil || json.Unmarshal(line, &m) != nil {
			return
		}
		if m.Store != "" {
			go h.answer(m)
			continue
		}
		h.mu.Lock()
		call, ok := h.pending[m.ID]
		delete(h.pending, m.ID)
		h.mu.Unlock()
		if !ok {
			return
		}
		if m.Error == "" {
			if _, err := io.ReadFull(reader, call.into); err != nil {
				return
			}
		}
		call.reply <- m
	}
}

// answer serves the helper's use of the rendezvous store.
func (h *helper) answer(question message) {
	ctx, cancel := context.WithTimeout(h.alive, h.seat.Timeout)
	defer cancel()
	var err error
	answer := fields{"op": "answer", "id": question.ID}
	if question.Store == "set" {
		err = h.seat.Store.Set(ctx, question.Key, question.Value)
	} else {
		var values [][]byte
		if values, err = h.seat.Store.Get(ctx, question.Key); err == nil && len(values[0]) > 0 {
			answer["value"] = values[0]
		}
	}
	if err != nil {
		answer["error"] = err.Error()
	}
	h.send(answer, nil)
}

// send closes the socket on a failure, which ends the helper and every call on it.
func (h *helper) send(header fields, data []byte) {
	line, _ := json.Marshal(header) // only numbers and text
	h.writing.Lock()
	defer h.writing.Unlock()
	_ = h.conn.SetWriteDeadline(time.Now().Add(h.seat.Timeout))
	parts := net.Buffers{append(line, '\n'), data}
	if _, err := parts.WriteTo(h.conn); err != nil {
		_ = h.conn.Close()
	}
}

// request is one call on the helper.
type request struct {
	op         string
	args       fields
	data, into []byte
	// limit replaces the seat's timeout.
	limit time.Duration
}

func (h *helper) call(ctx context.Context, r request) (message, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.limit, h.seat.Timeout))
	defer cancel()
	call := pendingCall{reply: make(chan message, 1), into: r.into}
	h.mu.Lock()
	h.lastID++
	header := fields{"op": r.op, "id": h.lastID}
	h.pending[h.lastID] = call
	h.mu.Unlock()
	maps.Copy(header, r.args)
	h.send(header, r.data)
	select {
	case reply := <-call.reply:
		return reply, reply.err()
	case <-h.alive.Done():
		return message{}, context.Cause(h.alive)
	case <-ctx.Done():
		if r.into != nil { // a late reply must not write to the caller's memory
			h.stop()
		}
		return message{}, ccl.Errorf(ccl.ErrTimeout, "gave up waiting for the library's %s: %w", r.op, context.Cause(ctx))
	}
}

// stop returns once the process is gone.
func (h *helper) stop() {
	_ = h.conn.Close()
	<-h.alive.Done()
}
