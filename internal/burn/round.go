package burn

import (
	"time"

	"github.com/allcheck/allcheck/internal/rdma"
)

// Rank is what is known of a rank before the burn.
type Rank struct {
	Backend, Host string
	// GPU is the UUID.
	GPU           string
	OnGPU, IsMock bool
	// FreeMemory is in bytes, or 0 if the device does not tell.
	FreeMemory int
	// Ports are the host's RDMA ports before any load, on the rank that reads them.
	Ports *rdma.Reading
}

// Round is what every rank is to do before it reports again. The ranks need no word among themselves to end it together.
type Round struct {
	// Number counts from 0. It varies the data, the roots and the peers.
	Number int
	Shape  Shape
	// Bytes is the size of a large call.
	Bytes int
	Parts []Part
}

// Load is one mix of calls in one layout. Large calls fill the links, and small ones give the most results in a second.
type Load struct {
	Layout  Layout
	IsSmall bool
}

// Part is so many laps of a load. A lap is the calls that are in flight between two checks of their results.
type Part struct {
	Load
	Laps int
}

// Result is one rank's account of a round.
type Result struct {
	// Parts has one for each of the round's.
	Parts   []PartResult
	Sensors Sensors
	// Ports are those of the rank's host. One rank of each reads them, or says in PortsFailure why it could not.
	Ports        *rdma.Reading
	PortsFailure string
}

// PartResult is one rank's account of a part.
type PartResult struct {
	// Took is the time of all its laps.
	Took time.Duration
	// Fastest and Mean are times of a large all-reduce. They are 0 in a part of small calls.
	Fastest, Mean time.Duration
	// Results counts the calls that were checked, and Wrong those that were wrong.
	Results, Wrong int
	// Flaws are the first of the latter, in order.
	Flaws []Flaw
}

// mostFlaws bounds [PartResult.Flaws].
const mostFlaws = 8

// AddFlaw counts a wrong result, which must be later than all so far.
func (p *PartResult) AddFlaw(flaw Flaw) {
	p.Wrong++
	if len(p.Flaws) < mostFlaws {
		p.Flaws = append(p.Flaws, flaw)
	}
}

// Flaw is a wrong result on one rank.
type Flaw struct {
	// Call numbers the call within its part, alike on all ranks.
	Call int
	// Reduces means that every member has a share in the result. IsShared means that every member should have the same.
	Reduces, IsShared bool
	// From is the member of the group whose data was wrong, or negative if that is not known.
	From int
	Text string
}

// Sensors is what a GPU said of itself under load.
type Sensors struct {
	// Values lacks what could not be read.
	Values map[Sensor]float64
	// Throttling says why heat or a fault is holding the clocks down, and is "" if neither is.
	Throttling string
}

// Sensor is one figure of a GPU.
type Sensor uint8

// The sensors. The last two count errors, from any start.
const (
	Celsius Sensor = iota
	Watts
	ClockMHz
	MemoryClockMHz
	ECCErrors
	NVLinkErrors
	sensorCount
)
