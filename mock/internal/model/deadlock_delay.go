package model

import "time"

// searchesPutOff are those that calls have asked for behind a deep queue, where one for each would take time in the square of its depth.
type searchesPutOff struct {
	from []*operation
	// lastSize is how many operations the last search went through.
	lastSize int
	timer    *timer
}

const (
	// searchedPerCall is how many operations a search may go through for each call that has asked for it.
	searchedPerCall = 4
	// smallSearch is the size of one that is never put off.
	smallSearch = 64
	// searchDelay is the longest that one is put off, while no client waits.
	searchDelay = 10 * time.Millisecond
)

// searchSoon is breakDeadlock for a call that has just been issued. Behind a deep queue it waits for more calls, for a wait, or briefly.
func (m *Model) searchSoon(from *operation) {
	if m.inversions == 0 {
		return
	}
	due := &m.putOff
	due.from = append(due.from, from)
	switch {
	case due.lastSize <= max(smallSearch, searchedPerCall*len(due.from)), m.order != nil:
		m.searchNow()
	case due.timer == nil:
		due.timer = m.after(searchDelay, m.searchNow)
	}
}

// searchNow makes the searches that have been put off, if any.
func (m *Model) searchNow() {
	due := m.putOff
	if due.from == nil {
		return
	}
	m.stopTimer(due.timer)
	m.putOff = searchesPutOff{}
	m.breakDeadlock(due.from...)
}
