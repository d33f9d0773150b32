package dropin

import (
	"time"

	"github.com/allcheck/allcheck/internal/awake"
)

const (
	// readingsPerTimeout is how often a computeMeter looks at the program.
	readingsPerTimeout = 8
	// A program that is busy for this share of the time, or more, is computing. A launcher and a store that poll are so for far less.
	computingShare = 4
)

// computeMeter tells the hub when the program is computing, so that a rank which is only slow is not taken for one that hangs.
type computeMeter struct {
	hub      *runningHub
	program  *runningProgram
	interval time.Duration
	clock    awake.Clock
	// busyTime is the program's at readAt.
	readAt   time.Time
	busyTime time.Duration
}

func (m *computeMeter) look() {
	now := m.clock.Now()
	elapsed := now.Sub(m.readAt)
	if elapsed < m.interval {
		return
	}
	earlier := m.busyTime
	m.readAt = now
	m.busyTime = m.program.busyTime()
	if (m.busyTime - earlier).Abs() >= elapsed/computingShare { // it falls when a thread ends
		m.hub.NoteComputing()
	}
}
