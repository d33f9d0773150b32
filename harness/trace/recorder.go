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
	lastEnqueued  enqueued
	inside        int
	settingUp     bool
	live          map[handle]Resource
	unsynced      []ccl.Stream
	err           error
	misuse        []error
	releasedOlder bool
}

// step is a call of the device's or the store's. The zero step stands for the last enqueue, if there has been one.
type step struct {
	name, site string
	// isSetUp marks a step in which the library may be setting itself up.
	isSetUp bool
}

func (s step) String() string { return withSite(s.name, s.site) }

// enqueued is formatted only when asked for, which keeps recording cheap.
type enqueued struct {
	site  string
	first ccl.Call
	calls int
}

func (e enqueued) String() string {
	switch e.calls {
	case 0:
		return ""
	case 1:
		return withSite(e.first.String(), e.site)
	default:
		return withSite(fmt.Sprintf("a group of %d calls starting with %s", e.calls, e.first), e.site)
	}
}

func withSite(text, site string) string {
	if site == "" {
		return text
	}
	return text + " at " + site
}

type handle struct {
	kind string
	id   uint64
}

// NewRecorder returns a recorder that calls progress, if not nil, whenever a call returns.
func NewRecorder(progress func()) *Recorder {
	return &Recorder{progress: progress, live: map[handle]Resource{}}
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
	if r.last == (step{}) {
		text = r.lastEnqueued.String()
	} else if r.last.name == "sync" && r.lastEnqueued.calls > 0 {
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
		Unsynced: slices.Clone(r.unsynced), ReleasedOlder: r.releasedOlder,
	}
}

// Reset forgets everything, including what is still to be released.
func (r *Recorder) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.live)
	r.unsynced = nil
	r.log.Store(nil)
	r.last, r.lastEnqueued, r.err, r.misuse, r.releasedOlder = step{}, enqueued{}, nil, nil, false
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
	r.inside++
	r.settingUp = r.settingUp || s.isSetUp
	return s.site
}

func (r *Recorder) enterEnqueue(calls []ccl.Call, isSetUp bool) {
	if len(calls) == 0 {
		r.enter(step{name: "an empty group"})
		return
	}
	site := callsite.Here()
	r.mu.Lock()
	r.last = step{}
	r.lastEnqueued.site, r.lastEnqueued.first, r.lastEnqueued.calls = site, calls[0], len(calls)
	r.inside++
	r.settingUp = r.settingUp || isSetUp
	r.mu.Unlock()
}

// leaveEnqueue is [Recorder.leave] for calls that the device has taken.
func (r *Recorder) leaveEnqueue(calls []ccl.Call) {
	r.mu.Lock()
	for i := range calls {
		if !slices.Contains(r.unsynced, calls[i].Stream) {
			r.unsynced = append(r.unsynced, calls[i].Stream)
		}
	}
	r.unlockOnLeaving()
}

// unlockOnLeaving ends a step, for a caller that holds the lock.
func (r *Recorder) unlockOnLeaving() {
	r.inside--
	r.settingUp = r.settingUp && r.inside > 0
	r.mu.Unlock()
	if r.progress != nil {
		r.progress()
	}
}

func (r *Recorder) leave(err error) error {
	r.mu.Lock()
	r.err = cmp.Or(r.err, err)
	if errors.Is(err, ccl.ErrMisuse) && !slices.ContainsFunc(r.misuse, func(seen error) bool { return seen.Error() == err.Error() }) {
		r.misuse = append(r.misuse, err)
	}
	r.unlockOnLeaving()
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

func (r *Recorder) noteSynced(stream ccl.Stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsynced = slices.DeleteFunc(r.unsynced, func(other ccl.Stream) bool { return other == stream })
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
