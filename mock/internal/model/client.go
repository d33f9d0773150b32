package model

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// noRank is the rank of a client or a device context until that is known.
const noRank = -1

// client is one process, or a goroutine that stands for one.
type client struct {
	model *Model
	token int64
	// serial numbers the clients in the order of their hellos.
	serial int
	pid    int
	host   int64
	// claimedHost takes part only in the check for two ranks on one GPU.
	claimedHost int64
	// jobRank is noRank for a program that has not said. Its ranks are then known by their first communicator.
	jobRank int
	// supervised is a rank of allcheck's harness, which kills ranks in mid-use and judges that itself.
	supervised bool
	// isProgram is set for a process of the user's that calls through the drop-in. It must recover from a lost rank as on NCCL.
	isProgram bool
	// ending is how its process went, as far as that is known.
	ending      ending
	connections int
	threads     map[int64]*thread
	contexts    map[ccl.Location]*deviceContext
	// subject is the context that the current request is about, if that is known.
	// Where a process holds several ranks, it lets a message name the right one.
	subject *deviceContext

	objects map[uint64]object
	// released says what became of recent handles, to explain a use after free.
	released map[uint64]releaseNote
	// members holds its sides of communicators, oldest first.
	members []*member
	// unsynced holds the streams with operations that the host has not seen complete.
	unsynced []*stream
	backlog  backlog
	captures captures
	tests    clientTests
	// epoch counts checkpoints. A call can only match calls of the same epoch.
	epoch int
	// blocked is the wait of the client's only thread, during which it can make no call.
	blocked *wait
	// lastPolled is when it last asked about an operation that was not done.
	lastPolled time.Time
	// progress is the model's, as of the client's last request, reply or closed connection.
	progress int

	// work is what is to be done to its memory, of which only the first piece may be running. onIdle waits for all of it.
	work   []*Work
	onIdle []func()
}

// thread is one of a C program's that has made a request. A Go client's requests all count as thread 0's.
type thread struct {
	client  *client
	id      int
	waiting *wait
	// joined holds the contexts for which it has joined a communicator.
	joined []*deviceContext

	// These serve a seeded order. A thread is in the hub from its request until the reply is sent.
	inHub             bool
	turns, earlyTurns int
}

// deviceContext is a client's use of one GPU.
type deviceContext struct {
	client   *client
	location ccl.Location
	// rank is what messages call it, or noRank.
	rank     int
	activity *Activity
	// lastLaunch is its latest operation with a call on a communicator.
	// Each such operation runs after the one before, whatever their streams and communicators, as a GPU may have them do.
	lastLaunch *operation
	// injector is nil until the rank is known, and if the fault spares that rank.
	injector faults.Injectors
	// turns counts the operations that a seeded order has held back.
	turns int
}

// admit returns the client that the hello names, which is new unless it has another connection.
func (m *Model) admit(hello wire.Hello, caller Thread) *client {
	c := m.clients[hello.Token]
	if c == nil {
		m.clientsSeen++
		c = &client{
			model:      m,
			token:      hello.Token,
			serial:     m.clientsSeen,
			pid:        caller.PID,
			host:       hello.Host,
			jobRank:    hello.JobRank,
			supervised: hello.Supervised,
			isProgram:  caller.ID != 0 && !hello.Supervised,
			threads:    map[int64]*thread{},
			contexts:   map[ccl.Location]*deviceContext{},
			objects:    map[uint64]object{},
			released:   map[uint64]releaseNote{},
		}
		m.clients[hello.Token] = c
	}
	c.connections++
	return c
}

// sortedClients returns those that are connected, oldest first.
func (m *Model) sortedClients() []*client {
	return slices.SortedFunc(maps.Values(m.clients), func(a, b *client) int { return cmp.Compare(a.serial, b.serial) })
}

// threadOf returns the thread with that id in the kernel, and makes it if it is new.
func (c *client) threadOf(id int64) *thread {
	t := c.threads[id]
	if t == nil {
		t = &thread{client: c, id: int(id)}
		c.threads[id] = t
	}
	return t
}

func (c *client) sortedThreads() []*thread {
	return slices.SortedFunc(maps.Values(c.threads), func(a, b *thread) int { return cmp.Compare(a.id, b.id) })
}

// contextOn returns the client's context on the GPU, and makes it if it is new.
func (c *client) contextOn(location ccl.Location) *deviceContext {
	context := c.contexts[location]
	if context == nil {
		context = &deviceContext{client: c, location: location, rank: noRank, activity: c.model.activityOn(location)}
		context.learnRank(c.jobRank)
		c.contexts[location] = context
	}
	return context
}

// learnRank sets the context's rank, unless it has one.
func (d *deviceContext) learnRank(rank int) {
	if d.rank == noRank && rank >= 0 {
		d.rank = rank
		d.injector = d.client.model.config.Fault.On(rank)
	}
}

// ranks returns the subject's rank, or else all that the client is known to hold, in no order and perhaps repeated.
func (c *client) ranks() []int {
	if c.subject != nil && c.subject.rank != noRank {
		return []int{c.subject.rank}
	}
	var ranks []int
	if c.jobRank >= 0 {
		ranks = append(ranks, c.jobRank)
	}
	for _, context := range c.contexts {
		if context.rank != noRank {
			ranks = append(ranks, context.rank)
		}
	}
	return ranks
}

// ranksOf returns the contexts' ranks or, if any is nil or has none, the whole client's.
func (c *client) ranksOf(contexts []*deviceContext) []int {
	var ranks []int
	for _, context := range contexts {
		if context == nil || context.rank == noRank {
			return c.ranks()
		}
		ranks = append(ranks, context.rank)
	}
	return ranks
}

func (c *client) name() string { return finding.Name(c.ranks()) }

// sortKey orders clients in the same way on every run. It is the client's
// lowest rank, or else a negative number that follows the order of the processes.
func (c *client) sortKey() int {
	if ranks := c.ranks(); len(ranks) > 0 {
		return slices.Min(ranks)
	}
	key := -1
	for _, other := range c.model.clients {
		if other.pid < c.pid {
			key--
		}
	}
	return key
}
