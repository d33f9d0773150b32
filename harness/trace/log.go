package trace

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/callsite"
)

// Role is the part of a training step to which a call belongs. Roles are flags: Backward|Loss is one.
type Role uint8

// The roles.
const (
	Forward Role = 1 << iota
	Backward
	Optimize
	Loss
)

// String gives "backward|loss", or "" for no role.
func (r Role) String() string {
	var names []string
	for i, name := range []string{"forward", "backward", "optimize", "loss"} {
		if r&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "|")
}

// The names of the entries that a [Recorder] logs, besides enqueued calls.
const (
	syncEntry   = "sync"
	writeEntry  = "write"
	recordEntry = "record"
	waitEntry   = "wait"
)

// Entry is one call in a [Log].
type Entry struct {
	// Name is the kind of an enqueued call, "sync", "write", "record", "wait", or what [Log.Note] was given.
	Name string
	Role Role
	Site string
	// Call is set for an enqueued call.
	Call *ccl.Call
	// Stream is where the call runs, or what it syncs. It is zero for work on the host.
	Stream ccl.Stream
	// Event is what is recorded, or waited for.
	Event ccl.Event
	// Writes is the memory that it changes.
	Writes []ccl.Buffer
	// Parameter, Gradient and LearningRate are the operands of an update.
	Parameter, Gradient, LearningRate ccl.Buffer
}

// IsBackward reports whether the call belongs to the backward pass.
func (e Entry) IsBackward() bool { return e.Role&Backward != 0 }

// IsOptimizer reports whether the call belongs to the optimizer.
func (e Entry) IsOptimizer() bool { return e.Role&Optimize != 0 }

// IsLossGradient reports whether the call belongs to both the backward pass and the loss.
func (e Entry) IsLossGradient() bool { return e.Role&(Backward|Loss) == Backward|Loss }

// IsUpdate reports whether the call takes a parameter, a gradient and a learning rate.
func (e Entry) IsUpdate() bool {
	return e.Parameter.Handle != 0 && e.Gradient.Handle != 0 && e.LearningRate.Handle != 0
}

// String gives "all-reduce(sum, float32 x 4) [backward] at train.go:31".
func (e Entry) String() string {
	text := e.Name
	if e.Call != nil {
		text = e.Call.String()
	}
	if e.Role != 0 {
		text += fmt.Sprintf(" [%s]", e.Role)
	}
	return text + " at " + e.Site
}

// Log lists one rank's enqueued calls, syncs and writes in order, among the computations that the program notes.
// It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	role    Role
	entries []Entry
}

// As gives a role to the calls that do makes, in place of any that an enclosing As gave.
func (l *Log) As(role Role, do func()) {
	earlier := l.swapRole(role)
	defer l.swapRole(earlier)
	do()
}

func (l *Log) swapRole(role Role) (earlier Role) {
	l.mu.Lock()
	defer l.mu.Unlock()
	earlier = l.role
	l.role = role
	return earlier
}

// Note adds a computation that is no device call, such as an update. It gets the current role too, and the caller's line.
// On a nil Log it does nothing.
func (l *Log) Note(entry Entry) {
	if l == nil {
		return
	}
	entry.Site = callsite.Here()
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.Role |= l.role
	l.entries = append(l.entries, entry)
}

func (l *Log) String() string { return fmt.Sprint(l.Entries()) }

// Entries returns a copy of what has been logged so far, oldest first.
func (l *Log) Entries() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

// noteCalls logs calls that the device has taken. Like Note, it does nothing on a nil Log.
func (l *Log) noteCalls(calls []ccl.Call) {
	if l == nil {
		return
	}
	for _, call := range calls {
		_, written := call.Bytes()
		l.Note(Entry{Name: call.Kind.String(), Call: &call, Stream: call.Stream, Writes: []ccl.Buffer{call.Recv.Slice(0, written)}})
	}
}

// noteWrite logs that the host wrote the first bytes of a buffer.
func (l *Log) noteWrite(buffer ccl.Buffer, bytes int) {
	if l != nil {
		l.Note(Entry{Name: writeEntry, Writes: []ccl.Buffer{buffer.Slice(0, bytes)}})
	}
}
