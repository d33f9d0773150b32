package trace

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/callsite"
)

// step is a call of the device's or the store's. Each begins with one of a [Recorder]'s enter methods, and ends with one of its leave methods.
type step struct {
	name, site string
	// isSetUp marks a step in which the library may be setting itself up.
	isSetUp bool
	// isSync marks one that waits for what was enqueued.
	isSync bool
}

func (s step) String() string { return withSite(s.name, s.site) }

// enqueueStep is a step that enqueues calls. It is formatted only when asked for, which keeps recording cheap.
type enqueueStep struct {
	site  string
	first ccl.Call
	calls int
}

func (e enqueueStep) String() string {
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

// enter begins a step, and returns the line of the user's code that led to it.
func (r *Recorder) enter(s step) (site string) {
	s.site = callsite.Here()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last = s
	r.openSteps++
	r.settingUp = r.settingUp || s.isSetUp
	return s.site
}

// enterEnqueue begins a step that enqueues the calls.
func (r *Recorder) enterEnqueue(calls []ccl.Call, isSetUp bool) {
	if len(calls) == 0 {
		r.enter(step{name: "an empty group"})
		return
	}
	site := callsite.Here()
	r.mu.Lock()
	r.last = step{}
	r.lastEnqueue.site = site
	r.lastEnqueue.first = calls[0]
	r.lastEnqueue.calls = len(calls)
	r.openSteps++
	r.settingUp = r.settingUp || isSetUp
	r.mu.Unlock()
}

// leave ends a step that returned err.
func (r *Recorder) leave(err error) {
	r.mu.Lock()
	r.lastErr = err
	if err != nil {
		r.noteError(err)
	}
	r.closeStep()
	r.mu.Unlock()
	r.progress()
}

// leaveEnqueue ends a step that enqueued the calls, unless it failed.
func (r *Recorder) leaveEnqueue(calls []ccl.Call, err error) {
	if err != nil {
		r.leave(err)
		return
	}
	r.log.Load().noteCalls(calls)
	r.mu.Lock()
	for i := range calls {
		if !slices.Contains(r.unsynced, calls[i].Stream) {
			r.unsynced = append(r.unsynced, calls[i].Stream)
		}
	}
	r.lastErr = nil
	r.closeStep()
	r.mu.Unlock()
	r.progress()
}

// leaveCreating ends a step that created a resource, unless it failed or gave the zero handle.
func (r *Recorder) leaveCreating(key resourceKey, resource Resource, err error) {
	if err == nil && key.handle != 0 {
		r.mu.Lock()
		r.live[key] = resource
		r.mu.Unlock()
	}
	r.leave(err)
}

// leaveReleasing ends a step that released a resource, unless it failed.
func (r *Recorder) leaveReleasing(key resourceKey, err error) {
	if err != nil {
		r.leave(err)
		return
	}
	r.mu.Lock()
	if _, isRecent := r.live[key]; !isRecent {
		r.releasedOlder = true
	}
	delete(r.live, key)
	r.closeStep()
	r.mu.Unlock()
	r.progress()
}

// closeStep needs r.mu held.
func (r *Recorder) closeStep() {
	r.openSteps--
	if r.openSteps == 0 {
		r.settingUp = false
	}
}

// noteError keeps the first error, and each mistake that would not print as a repeat of another. It needs r.mu held.
func (r *Recorder) noteError(err error) {
	if r.firstErr == nil {
		r.firstErr = err
	}
	if !errors.Is(err, ccl.ErrMisuse) {
		return
	}
	if text := err.Error(); !r.mistakeTexts[text] {
		r.mistakeTexts[text] = true
		r.mistakes = append(r.mistakes, err)
	}
}

func (r *Recorder) noteSynced(stream ccl.Stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsynced = slices.DeleteFunc(r.unsynced, func(other ccl.Stream) bool { return other == stream })
}

func (r *Recorder) noteUnsynced(stream ccl.Stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.unsynced, stream) {
		r.unsynced = append(r.unsynced, stream)
	}
}

// form records a step that makes a communicator.
func (r *Recorder) form(name string, makeComm func() (ccl.Comm, error)) (ccl.Comm, error) {
	site := r.enter(step{name: name, isSetUp: true})
	comm, err := makeComm()
	r.leaveCreating(commKey(comm), Resource{What: "communicator", Site: site}, err)
	return comm, err
}
