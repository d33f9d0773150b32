package trace

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Recorder watches one rank's device: which call it is in, what it has not released or synced, and which errors it met.
// It sees only the calls made through [Recorder.Device] and [Recorder.Store]. It may be read while another goroutine is inside one.
type Recorder struct {
	progress func()
	// log is nil until it is asked for, since it grows with every call.
	log atomic.Pointer[Log]

	mu sync.Mutex
	// last is the latest step. It is zero if that was lastEnqueue, or there has been none.
	last        step
	lastEnqueue enqueueStep
	// openSteps counts those entered and not yet left, and settingUp is set if any of them may be setting the library up.
	openSteps int
	settingUp bool

	// The rest makes up a [Summary].
	live          map[resourceKey]Resource
	unsynced      []ccl.Stream
	firstErr      error
	lastErr       error
	mistakes      []error
	mistakeTexts  map[string]bool
	releasedOlder bool
}

// NewRecorder returns a recorder that calls progress, if not nil, whenever a call returns.
func NewRecorder(progress func()) *Recorder {
	if progress == nil {
		progress = func() {}
	}
	return &Recorder{progress: progress, live: map[resourceKey]Resource{}, mistakeTexts: map[string]bool{}}
}

// Log returns the log of the rank's calls. Nothing is logged before the first call of this, nor between a reset and the next.
func (r *Recorder) Log() *Log {
	r.log.CompareAndSwap(nil, &Log{})
	return r.log.Load()
}

// LastCall describes the latest call, or is "" before the first, and says whether the rank is still inside one.
// A sync is described together with the last call that was enqueued before it.
func (r *Recorder) LastCall() (text string, inside bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	inside = r.openSteps > 0
	switch {
	case r.last == step{}:
		return r.lastEnqueue.String(), inside
	case r.last.isSync && r.lastEnqueue.calls > 0:
		return r.last.String() + ", after " + r.lastEnqueue.String(), inside
	default:
		return r.last.String(), inside
	}
}

// Waiting reports whether the rank is inside a call, and whether that is one in which the library may be
// setting itself up: opening a device, forming a communicator, or making a first call of some kind on one.
func (r *Recorder) Waiting() (inside, settingUp bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.openSteps > 0, r.settingUp
}

// Summary is what has happened since the last [Recorder.Reset].
type Summary struct {
	// Leak is a [ccl.ErrLeak] if anything was created and not released.
	Leak error
	// Misuse holds the distinct [ccl.ErrMisuse] errors that the device returned.
	Misuse []error
	// Unsynced lists the streams that have had calls since their last sync.
	Unsynced []ccl.Stream
	// ReleasedOlder is true if something from before the reset has been released.
	ReleasedOlder bool
	// Err is the first error of any kind.
	Err error
	// LastErr is what the latest call returned, which is nil if that succeeded. A release of something counts only if it fails.
	LastErr error
}

// Summary returns what has been recorded since the last reset. Later calls do not change it.
func (r *Recorder) Summary() Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	return Summary{
		Leak:          Leaked(slices.Collect(maps.Values(r.live))),
		Misuse:        slices.Clone(r.mistakes),
		Unsynced:      slices.Clone(r.unsynced),
		ReleasedOlder: r.releasedOlder,
		Err:           r.firstErr,
		LastErr:       r.lastErr,
	}
}

// Reset forgets everything, including the log and what is still to be released.
func (r *Recorder) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log.Store(nil)
	r.last = step{}
	r.lastEnqueue = enqueueStep{}
	clear(r.live)
	r.unsynced = nil
	r.firstErr = nil
	r.lastErr = nil
	r.mistakes = nil
	clear(r.mistakeTexts)
	r.releasedOlder = false
}

// Keep says that a communicator is meant to outlive the next [Recorder.Reset], and so is no leak.
func (r *Recorder) Keep(comm ccl.Comm) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.live, commKey(comm))
}
