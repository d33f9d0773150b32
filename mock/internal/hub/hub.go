// Package hub is the mock itself. One hub holds every mock GPU's memory and
// sees every rank's calls, so it can name a mistake where a real library hangs.
//
// A client is a process, or a goroutine that stands for one. It talks to the
// hub over one session for each thread, a request at a time. One lock guards
// everything, and a call runs as soon as all its ranks' streams have reached it.
package hub

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/hostmem"
	"github.com/allcheck/allcheck/mock/internal/faults"
)

// Hub is a set of mock GPUs.
type Hub struct {
	// conversations counts the sessions that are over sockets.
	conversations atomic.Int32

	// Timeout, if set, makes the hub itself end a wait that lasts so long, as misuse. It serves clients that keep no time.
	Timeout time.Duration
	// Sensors, if set, answers OpSensor.
	Sensors func(gpu, sensor, index int, activity Activity) Values
	// Fault is injected into the calls that come over a socket.
	Fault faults.Choice
	// Expand, if set, turns the sites that C programs send into source lines, within any text.
	Expand func(string) string

	mu         sync.Mutex
	lastHandle uint64
	clients    map[int64]*client
	admitted   int
	used       map[gpu]int
	budget     hostmem.Budget
	activity   map[ccl.Location]Activity
	// ids holds each id that is not yet spent; the value is nil until a rank connects.
	ids       map[uint64]*comm
	commCount int
	// disputes are matches whose ranks disagree, and which wait briefly to hear from the rest.
	disputes []*match
	runnable []*task
	// inversions counts the open matches, and the blocked clients, through which a match may wait for a newer one.
	inversions int
	searches   int
	findings   findings
	beats      int
	// Each of these is nil unless it was asked for.
	order   *order
	history *history
}

type gpu struct {
	host     int64
	location ccl.Location
}

// Activity is what has happened on one GPU.
type Activity struct {
	// Used is the memory allocated, in bytes.
	Used int
	// Connected and Released count sides of communicators; Calls, their completed calls.
	Connected, Released, Calls int
}

func (h *Hub) noteActivity(location ccl.Location, change func(*Activity)) {
	if h.Sensors != nil {
		activity := h.activity[location]
		change(&activity)
		h.activity[location] = activity
	}
}

// New returns a hub with no clients.
func New() *Hub {
	return &Hub{
		clients: map[int64]*client{}, used: map[gpu]int{}, activity: map[ccl.Location]Activity{}, ids: map[uint64]*comm{},
		findings: findings{texts: map[string]bool{}},
	}
}

// Clients is how many have ever said hello.
func (h *Hub) Clients() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.admitted
}

func (h *Hub) newHandle() uint64 {
	h.lastHandle++
	return h.lastHandle
}

func at(site string) string {
	if site == "" {
		return ""
	}
	return " at " + site
}
