package hub

import (
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

var formatRanks = ranklist.Format

// comm is a communicator. Once it has failed, every call on it gets the same error.
type comm struct {
	hub     *Hub
	name    string
	members []*member
	joined  int
	// formed is done when every rank has joined, or that has failed.
	formed *task
	open   map[matchKey]*match
	err    error
}

// member is one rank's side of a communicator.
type member struct {
	// comm is nil until a split has run, and for ever after one with no color.
	comm   *comm
	seat   *seat
	handle uint64
	site   string
	rank   int
	// label is the rank in messages: that in the job, where all are known and distinct.
	label int
	// ready is done when the member can be used, or err says why not.
	ready *task
	err   error
	// color and key are the arguments of the split that makes it.
	color, key int

	sent, received map[channel]int
	// owed counts the open matches that lack this member's call.
	owed      int
	lastCall  *call
	finalized bool
	gone      departure
}

// departure is how a member left. Its kind is that of the error for a rank which still needed it.
type departure struct {
	how, site string
	kind      error
	epoch     int
}

// errExited is a remote failure to the survivors, and a mistake in the program as a whole.
var errExited = wire.ErrExited

func (d departure) skipped() bool { return errors.Is(d.kind, ccl.ErrMismatch) }

func (m *member) resource() trace.Resource { return trace.Resource{What: "communicator", Site: m.site} }

func (m *member) name() string { return formatRanks(m.label) }

func (c *client) newMember(where *seat, ready *task, site string) *member {
	m := &member{seat: where, ready: ready, site: site, sent: map[channel]int{}, received: map[channel]int{}}
	m.handle = c.add(m)
	c.members[m] = true
	c.hub.noteActivity(where.location, func(a *Activity) { a.Connected++ })
	return m
}

func (m *member) failure() error {
	if m.err == nil && m.comm != nil {
		return m.comm.err
	}
	return m.err
}

// readyMember finds a communicator that can take calls.
func (c *client) readyMember(handle uint64, what fmt.Stringer, site string) (*member, error) {
	m, err := find[*member](c, handle, "communicator", what, site)
	switch {
	case err != nil:
		return nil, err
	case m.failure() != nil:
		return nil, m.failure()
	case !m.ready.done() || m.comm == nil:
		return nil, c.misuse(ccl.ErrInvalidArgument, what.String(), site, "the communicator created%s is not ready", at(m.site))
	}
	return m, nil
}

// fail ends every pending call with err.
func (g *comm) fail(err error) {
	if g.err != nil {
		return
	}
	g.err = err
	for _, m := range g.openMatches() {
		m.close(err)
	}
	if !g.formed.done() {
		g.hub.step(g.formed)
	}
}

// abandonMatches fails the communicator if a call waits for this member, which has left or finished.
func (m *member) abandonMatches() {
	if m.owed == 0 {
		return
	}
	for _, open := range m.comm.openMatches() {
		if m.comm.err == nil {
			open.checkAbsentees()
		}
	}
}

// leave takes the member out of its communicator, and withdraws the calls that it still has pending.
func (m *member) leave(why departure) {
	m.gone, m.gone.epoch = why, m.seat.client.epoch
	delete(m.seat.client.members, m)
	m.seat.client.hub.noteActivity(m.seat.location, func(a *Activity) { a.Released++ })
	g := m.comm
	if g == nil {
		return
	}
	left := ccl.Errorf(ccl.ErrRemote, "%s %s%s", m.name(), why.how, at(why.site))
	if !g.formed.done() {
		g.fail(fmt.Errorf("%w before %s had joined", left, formatRanks(g.absent()...)))
		return
	}
	m.abandonMatches()
	for _, open := range g.openMatches() {
		open.withdraw(m, left)
	}
}

// withdraw ends the member's part in the match. Any other rank that is in it, or comes to it later, fails.
func (m *match) withdraw(leaver *member, left error) {
	own := 0
	for _, c := range m.calls {
		if c != nil && c.member == leaver {
			own++
		}
	}
	switch {
	case own == 0 || m.comm.err != nil:
	case own == m.arrived && !m.disputed:
		m.close(ccl.Errorf(ccl.ErrAborted, "%s was cut short: %s", m.first, left.Error()))
	default:
		m.fail(fmt.Errorf("%w while %s was pending", left, m))
	}
}

func (c *client) abort(handle uint64, site string) error {
	m, err := find[*member](c, handle, "communicator", verb("abort"), site)
	if err != nil {
		return err
	}
	c.release(handle, "aborted", site)
	m.leave(departure{how: "aborted the communicator", site: site, kind: ccl.ErrRemote})
	m.settle()
	return nil
}

// retire waits for the member's calls, then finalizes or destroys it. As in NCCL, it does neither once the communicator has failed.
func (s *session) retire(r Request) reply {
	c, handle, what := s.client, uint64(r.Args[0]), verb("destroy")
	if r.Op == OpFinalize {
		what = "finalize"
	}
	m, err := c.readyMember(handle, what, r.Site)
	if err != nil {
		return reply{err: err}
	}
	if m.finalized && r.Op == OpFinalize {
		return reply{err: c.misuse(ccl.ErrInvalidArgument, string(what), r.Site, "the communicator was already finalized")}
	}
	w := &wait{what: string(what), finish: func() reply {
		if err := m.failure(); err != nil {
			return reply{err: err}
		}
		m.settle()
		if m.finalized = true; r.Op == OpDestroy {
			c.release(handle, "destroyed", r.Site)
			m.leave(departure{how: "destroyed the communicator", site: r.Site, kind: ccl.ErrMismatch})
		}
		return reply{}
	}}
	if m.lastCall != nil {
		w.task = m.lastCall.task
	}
	return s.await(w, r)
}

// settle records that the host has seen the member's last call end.
func (m *member) settle() {
	if m.lastCall != nil && m.lastCall.over {
		clock{m.lastCall.stream: m.lastCall.position}.settle()
	}
}
