package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/callsite"
)

// Recorder watches one rank's device. It may be read while another goroutine is inside a call.
type Recorder struct {
	progress func()
	// log is nil until it is asked for, since it grows with every call.
	log atomic.Pointer[Log]

	mu            sync.Mutex
	last          step
	lastEnqueued  step
	inside        int
	settingUp     bool
	live          map[handle]Resource
	unsynced      map[ccl.Stream]bool
	err           error
	misuse        []error
	releasedOlder bool
}

// step is formatted only when asked for, which keeps recording cheap.
type step struct {
	name, site string
	call       ccl.Call
	calls      int
	// isSetUp marks a step in which the library may be setting itself up.
	isSetUp bool
}

func (s step) String() string {
	text := s.name
	switch {
	case s.calls == 1:
		text = s.call.String()
	case s.calls > 1:
		text = fmt.Sprintf("a group of %d calls starting with %s", s.calls, s.call)
	}
	if s.site != "" {
		text += " at " + s.site
	}
	return text
}

type handle struct {
	kind string
	id   uint64
}

// NewRecorder returns a recorder that calls progress, if not nil, whenever a call returns.
func NewRecorder(progress func()) *Recorder {
	return &Recorder{progress: progress, live: map[handle]Resource{}, unsynced: map[ccl.Stream]bool{}}
}

// Log returns the log of the rank's calls, which starts at the first call of this.
func (r *Recorder) Log() *Log {
	r.log.CompareAndSwap(nil, &Log{})
	return r.log.Load()
}

// LastCall describes the latest call, or is "" before the first, and says whether the rank is still inside one.
func (r *Recorder) LastCall() (text string, inside bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	text = r.last.String()
	if r.last.name == "sync" && r.lastEnqueued.calls > 0 {
		text += ", after " + r.lastEnqueued.String()
	}
	return text, r.inside > 0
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
}

// Summary returns what has been recorded.
func (r *Recorder) Summary() Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	return Summary{
		Leak: Leaked(slices.Collect(maps.Values(r.live))), Misuse: slices.Clone(r.misuse), Err: r.err,
		Unsynced: slices.Collect(maps.Keys(r.unsynced)), ReleasedOlder: r.releasedOlder,
	}
}

// Reset forgets everything, including what is still to be released.
func (r *Recorder) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.live)
	clear(r.unsynced)
	r.log.Store(nil)
	r.last, r.lastEnqueued, r.err, r.misuse, r.releasedOlder = step{}, step{}, nil, nil, false
}

// Keep says that a communicator is meant to outlive the next [Recorder.Reset], and so is no leak.
func (r *Recorder) Keep(comm ccl.Comm) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.live, commHandle(comm))
}

func (r *Recorder) enter(s step) (site string) {
	s.site = callsite.Here()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last = s
	if s.calls > 0 {
		r.lastEnqueued = s
	}
	r.inside++
	r.settingUp = r.settingUp || s.isSetUp
	return s.site
}

func (r *Recorder) leave(err error) error {
	r.mu.Lock()
	r.inside--
	r.settingUp = r.settingUp && r.inside > 0
	r.err = cmp.Or(r.err, err)
	if errors.Is(err, ccl.ErrMisuse) && !slices.ContainsFunc(r.misuse, func(seen error) bool { return seen.Error() == err.Error() }) {
		r.misuse = append(r.misuse, err)
	}
	r.mu.Unlock()
	if r.progress != nil {
		r.progress()
	}
	return err
}

func (r *Recorder) created(err error, h handle, resource Resource) error {
	if err == nil && h.id != 0 {
		r.mu.Lock()
		r.live[h] = resource
		r.mu.Unlock()
	}
	return r.leave(err)
}

func (r *Recorder) released(err error, h handle) error {
	if err == nil {
		r.mu.Lock()
		_, isRecent := r.live[h]
		r.releasedOlder = r.releasedOlder || !isRecent
		delete(r.live, h)
		r.mu.Unlock()
	}
	return r.leave(err)
}

func (r *Recorder) setUnsynced(stream ccl.Stream, unsynced bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if unsynced {
		r.unsynced[stream] = true
	} else {
		delete(r.unsynced, stream)
	}
}

// Store returns the store with its waits recorded.
func (r *Recorder) Store(store ccl.Store) ccl.Store { return recordedStore{store, r} }

type recordedStore struct {
	ccl.Store
	recorder *Recorder
}

func (s recordedStore) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	s.recorder.enter(step{name: "a wait for other ranks"})
	values, err := s.Store.Get(ctx, keys...)
	return values, s.recorder.leave(err)
}
