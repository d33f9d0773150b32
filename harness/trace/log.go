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

func (r Role) String() string {
	var names []string
	for i, name := range []string{"forward", "backward", "optimize", "loss"} {
		if r&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "|")
}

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
type Log struct {
	mu      sync.Mutex
	role    Role
	entries []Entry
}

// As gives a role to the calls that do makes.
func (l *Log) As(role Role, do func()) {
	swap := func(role Role) (earlier Role) {
		l.mu.Lock()
		defer l.mu.Unlock()
		earlier, l.role = l.role, role
		return earlier
	}
	defer swap(swap(role))
	do()
}

// Note adds a computation that is no device call, such as an update. It gets the current role too, and the caller's line.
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

// Entries returns what has been logged so far.
func (l *Log) Entries() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

func (l *Log) noteCalls(calls []ccl.Call) {
	for i := 0; l != nil && i < len(calls); i++ {
		call := calls[i]
		_, size := call.Bytes()
		l.Note(Entry{Name: call.Kind.String(), Call: &call, Stream: call.Stream, Writes: []ccl.Buffer{call.Recv.Slice(0, size)}})
	}
}
