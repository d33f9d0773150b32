package hub

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/faults"
)

const maxRemembered = 4096

// client is one process.
type client struct {
	hub   *Hub
	token int64
	host  int64
	pid   int
	// claimedHost takes part only in the check for two ranks on one GPU.
	claimedHost int64
	sessions    int
	// jobRank is -1 for a program that has not said. Its ranks are then known by their first communicator.
	jobRank int
	// supervised is a rank of allcheck's harness, which kills ranks in mid-use and judges that itself.
	supervised bool
	seats      map[ccl.Location]*seat
	// subject is the seat that the current request is about, if that is known.
	subject *seat
	threads map[int64]*thread

	objects map[uint64]object
	// released says what became of recent handles, to explain a use after free.
	released map[uint64]ending
	members  map[*member]bool
	// unsynced holds the streams with work that the host has not seen complete.
	unsynced map[*stream]bool
	// epoch counts checkpoints. A call can only match calls of the same epoch.
	epoch int
	// blocked is the wait of the client's only thread, during which it can make no call.
	blocked *wait
}

// seat is a client's use of one GPU.
type seat struct {
	client   *client
	location ccl.Location
	// rank is what messages call it, or -1.
	rank int
	// lastLaunch orders collectives across streams and communicators, as a GPU may.
	lastLaunch  *task
	injector    *faults.Injector
	hasInjector bool
	// turns counts the tasks that a seeded [order] has held back.
	turns int
}

type ending struct {
	fate string
	seat *seat
}

type object interface{ resource() trace.Resource }

func (h *Hub) admit(token, host int64, jobRank int) *client {
	c := h.clients[token]
	if c == nil {
		c = &client{
			hub: h, token: token, host: host, jobRank: jobRank, seats: map[ccl.Location]*seat{},
			objects: map[uint64]object{}, released: map[uint64]ending{}, threads: map[int64]*thread{},
			members: map[*member]bool{}, unsynced: map[*stream]bool{},
		}
		h.clients[token] = c
		h.admitted++
	}
	c.sessions++
	return c
}

func (c *client) seat(location ccl.Location) *seat {
	if c.seats[location] == nil {
		c.seats[location] = &seat{client: c, location: location, rank: c.jobRank}
	}
	return c.seats[location]
}

// ranks are those of the subject, or else of the whole client.
func (c *client) ranks() []int {
	if c.subject != nil && c.subject.rank >= 0 {
		return []int{c.subject.rank}
	}
	ranks := []int{c.jobRank}
	for _, s := range c.seats {
		ranks = append(ranks, s.rank)
	}
	return slices.DeleteFunc(ranks, func(rank int) bool { return rank < 0 })
}

// ranksOf falls back on the whole client's, unless each seat is a rank.
func (c *client) ranksOf(seats map[*seat]bool) (ranks []int) {
	for s := range seats {
		if s == nil || s.rank < 0 {
			return c.ranks()
		}
		ranks = append(ranks, s.rank)
	}
	return ranks
}

// name is for mistakes that belong to no one communicator.
func (c *client) name() string { return nameOf(c.ranks()) }

func nameOf(ranks []int) string {
	if len(ranks) == 0 {
		return "a process with no rank yet"
	}
	return formatRanks(ranks...)
}

// misuse blames the client for what it did at site.
func (c *client) misuse(kind error, what, site, format string, args ...any) error {
	return c.blame(ccl.Errorf(kind, "%s: %s%s: %s", c.name(), what, at(site), fmt.Sprintf(format, args...)))
}

func (c *client) blame(err error) error { return finding.By(err, c.ranks()...) }

// report is for what a C library has seen for itself. Where each rank has a thread, the thread's GPU tells which.
func (c *client) report(r Request) error {
	if len(c.threads) > 1 {
		c.subject = c.seats[ccl.Location(r.Args[1])]
	}
	if r.Args[0] != 0 {
		return finding.Among(ccl.Errorf(ccl.ErrUnsupported, "%s: %s", c.name(), r.Site), c.ranks(), nil)
	}
	return c.blame(ccl.Errorf(ccl.ErrMisuse, "%s: %s", c.name(), r.Site))
}

// seatOf is nil for what belongs to no GPU.
func (c *client) seatOf(o object) *seat {
	switch o := o.(type) {
	case *member:
		return o.seat
	case *stream:
		return o.seat
	case *allocation:
		return c.seats[o.gpu.location]
	case *event:
		return c.seats[o.location]
	}
	return nil
}

// reset destroys the streams and events on the GPU.
func (c *client) reset(location ccl.Location, site string) {
	for handle, o := range c.objects {
		s, _ := o.(*stream)
		e, _ := o.(*event)
		if s != nil && s.seat.location == location && !s.isImplicit() || e != nil && e.location == location {
			c.release(handle, "destroyed by a reset", site)
		}
	}
}

func (c *client) add(o object) uint64 {
	handle := c.hub.newHandle()
	c.objects[handle] = o
	return handle
}

func (c *client) release(handle uint64, fate, site string) {
	if len(c.released) == maxRemembered {
		clear(c.released)
	}
	c.released[handle] = ending{fate + at(site), c.seatOf(c.objects[handle])}
	delete(c.objects, handle)
}

// find looks up the handle of a noun ("stream") that the caller used for what ("sync").
func find[T object](c *client, handle uint64, noun string, what fmt.Stringer, site string) (T, error) {
	found, ok := c.objects[handle].(T)
	if ok {
		if c.subject == nil && len(c.seats) > 1 {
			c.subject = c.seatOf(found)
		}
		return found, nil
	}
	if end, ok := c.released[handle]; ok {
		c.subject = cmp.Or(c.subject, end.seat)
		return found, c.misuse(ccl.ErrInvalidArgument, what.String(), site, "the %s was already %s", noun, end.fate)
	}
	return found, c.misuse(ccl.ErrInvalidArgument, what.String(), site, "the %s is not one of this rank's", noun)
}

// destroy releases an object that holds nothing.
func destroy[T object](c *client, handle uint64, noun, site string) error {
	_, err := find[T](c, handle, noun, verb("destroy"), site)
	if err == nil {
		c.release(handle, "destroyed", site)
	}
	return err
}

type verb string

func (v verb) String() string { return string(v) }

func (c *client) sortedMembers() []*member {
	return slices.SortedFunc(maps.Keys(c.members), func(a, b *member) int { return cmp.Compare(a.handle, b.handle) })
}

// unsyncedCall returns a call on a communicator whose completion the host has not waited for.
func (c *client) unsyncedCall() *call {
	for _, m := range c.sortedMembers() {
		if m.lastCall != nil && !m.lastCall.settled() {
			return m.lastCall
		}
	}
	return nil
}

// checkpoint ends the client's epoch: any call that still waits for it was skipped.
func (c *client) checkpoint() error {
	c.epoch++
	for _, m := range c.sortedMembers() {
		m.abandonMatches()
	}
	if pending := c.unsyncedCall(); pending != nil {
		return c.misuse(ccl.ErrMisuse, pending.Call.String(), pending.Site, "finished without syncing its stream")
	}
	return nil
}

// depart releases everything, and returns the worst thing that the client left undone.
func (c *client) depart(how string) error {
	var left []trace.Resource
	owners := map[*seat]bool{}
	for _, o := range c.objects {
		if resource := o.resource(); resource.What != "" {
			resource.Site = c.hub.expand(resource.Site) // so that those of one line are counted together
			left, owners[c.seatOf(o)] = append(left, resource), true
		}
	}
	var undone error
	if pending := c.unsyncedCall(); pending != nil {
		m := pending.member
		undone = finding.By(ccl.Errorf(ccl.ErrMisuse, "%s %s with calls pending: it never waited for %s", m.name(), how, pending), m.label)
		m.comm.fail(ccl.Errorf(errExited, "%w", c.hub.found(undone)))
	} else if leak := trace.Leaked(left); leak != nil {
		ranks := c.ranksOf(owners)
		undone = finding.By(fmt.Errorf("%s %s, and %w", nameOf(ranks), how, leak), ranks...)
	}
	c.releaseAll(departure{how: how, kind: errExited})
	return undone
}

func (c *client) releaseAll(why departure) {
	for _, m := range c.sortedMembers() {
		m.leave(why)
	}
	for _, o := range c.objects {
		if a, ok := o.(*allocation); ok {
			a.release(c.hub)
		}
	}
	clear(c.objects)
}
