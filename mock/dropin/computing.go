package dropin

import (
	"time"

	"github.com/allcheck/allcheck/internal/awake"
)

const (
	// readingsPerTimeout is how often a computeMeter reads the program's time on the processor.
	readingsPerTimeout = 8
	// A program that runs for this share of the time, or more, is computing. A launcher and a store that poll run for far less.
	computingShare = 10
)

// computeMeter tells the hub when the program is computing, so that a rank which is only slow is not taken for one that hangs.
type computeMeter struct {
	hub      *runningHub
	program  *runningProgram
	interval time.Duration
	clock    awake.Clock
	// cpuTime is the program's at readAt.
	readAt  time.Time
	cpuTime time.Duration
}

func (m *computeMeter) look() {
	now := m.clock.Now()
	elapsed := now.Sub(m.readAt)
	if elapsed < m.interval {
		return
	}
	earlier := m.cpuTime
	m.readAt = now
	m.cpuTime = m.program.cpuTime()
	if (m.cpuTime - earlier).Abs() >= elapsed/computingShare { // it falls when a thread ends
		m.hub.NoteComputing()
	}
}
