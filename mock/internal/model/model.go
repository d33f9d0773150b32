package model

import (
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/schedule"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Config is what can differ between mock machines. The zero Config is a healthy machine that waits for ever.
type Config struct {
	// Timeout, if set, makes the model itself end a wait that lasts so long, as a mistake. It serves clients that keep no time.
	Timeout time.Duration
	// MismatchGrace is how long a proven mismatch waits for the remaining ranks' calls, which show who is the odd one out.
	MismatchGrace time.Duration
	// SkipKernels has a kernel launch take its place in its stream, and do nothing. Otherwise it is unsupported.
	SkipKernels bool
	// AllowOverlap makes a remark, and no mistake, of buffers that overlap within a call or a group. The calls then run.
	AllowOverlap bool
	// Sensors, if set, answers [wire.ReadSensor].
	Sensors func(wire.ReadSensor, Activity) wire.Reading
	// Fault is injected into the clients' calls.
	Fault faults.Mix
	// Expand, if set, turns the sites that C programs send into source lines, within any text.
	// It is called only for errors, and must always give the same result for the same text.
	Expand func(string) string
	// Seed, if set, chooses the order in which the threads and streams of programs advance: see [NextTurn].
	Seed *uint64
	// Timeline has the model keep one, for [Model.History].
	Timeline bool
}

// Model is the state of a mock machine. It is not safe for concurrent use.
type Model struct {
	config Config
	// start is the time of the first step, and now that of the current one.
	start, now time.Time
	// lastComputed is the time of the last [Computing].
	lastComputed time.Time
	output       Output
	// progress rises with every request, reply and exit, and with each piece of work that is done.
	progress int

	connections map[ConnectionID]*connection
	// clients holds those that are connected, by their tokens. clientsSeen counts those that have gone too.
	clients     map[int64]*client
	clientsSeen int
	lastHandle  uint64

	// allocated is the bytes in use on each GPU.
	allocated map[gpu]int
	activity  map[ccl.Location]*Activity
	shared    sharedMemory
	// inFlight counts the work and the transfers that are not yet done.
	inFlight int

	// uniqueIDs holds each id that is not yet spent. The value is nil until a rank connects with it.
	uniqueIDs map[uint64]*comm
	// standingIDs holds, by [wire.NewID.Address], those that are never spent.
	standingIDs map[string]uint64
	commsFormed int
	// deaths are those whose verdicts wait for what the other ranks do. hasInjectedLoss is set once a fault has cost a rank.
	deaths          []*death
	hasInjectedLoss bool
	// runnable holds the operations that have nothing before them, and have yet to start.
	runnable []*operation
	// mismatches are the matches whose ranks disagree, and which wait briefly to hear from the rest.
	mismatches []*match
	// graceTimer ends that wait. It is nil if there is no mismatch.
	graceTimer *timer
	// inversions counts the open matches, and the blocked clients, through which a match may wait for a newer one.
	inversions int
	// searches counts the searches for a deadlock, and so gives each a number with which to mark what it has seen.
	searches int
	putOff   searchesPutOff

	// skippedKernels counts the launches that [Config.SkipKernels] has let through.
	skippedKernels int

	// timers is sorted by deadline.
	timers   []*timer
	findings findings
	// Each of these is nil unless the config asks for it.
	order    *schedule.Order
	timeline *schedule.Timeline
}

// gpu is one GPU, or the pinned memory, of one mock host.
type gpu struct {
	host     int64
	location ccl.Location
}

// New returns a machine with no clients.
func New(config Config) *Model {
	m := &Model{
		config:      config,
		connections: map[ConnectionID]*connection{},
		clients:     map[int64]*client{},
		allocated:   map[gpu]int{},
		activity:    map[ccl.Location]*Activity{},
		uniqueIDs:   map[uint64]*comm{},
		standingIDs: map[string]uint64{},
		findings:    findings{seen: map[string]bool{}},
	}
	if config.Seed != nil {
		m.order = schedule.NewOrder(*config.Seed)
	}
	if config.Timeline {
		m.timeline = &schedule.Timeline{}
	}
	return m
}

// Step applies the input at the time now, which must not run backwards, and then starts every operation that can start.
// The output is valid until the next step.
func (m *Model) Step(now time.Time, input Input) *Output {
	if m.start.IsZero() {
		m.start = now
	}
	m.now = now
	m.output.reset()
	input.apply(m)
	m.startRunnable()
	if len(m.timers) > 0 {
		m.output.WakeAt = m.timers[0].deadline
	}
	return &m.output
}

// Clients is how many have ever said hello.
func (m *Model) Clients() int { return m.clientsSeen }

// Busy reports whether any [Work] or [Transfer] is not yet done.
func (m *Model) Busy() bool { return m.inFlight > 0 }

func (m *Model) newHandle() uint64 {
	m.lastHandle++
	return m.lastHandle
}
