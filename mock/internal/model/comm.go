package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// comm is a communicator. Once it has failed, every call on it gets the same error.
type comm struct {
	model *Model
	// name is what messages call it, and serial counts the communicators up to it. Both are set when it forms.
	name   string
	serial int
	// members has a slot for each rank, of which joined are filled. Of those, departed have gone.
	members          []*member
	joined, departed int
	// parents holds, for a communicator that a shrink makes, the member of the parent that belongs in each slot.
	parents []*member
	// idHash is [wire.Connect.IDHash].
	idHash int64
	// shrinks are the communicators that are being made of it, and growths those that it has grown into or is about to.
	shrinks []*comm
	growths []*growth
	// hasLoss is set once any member is lost.
	hasLoss bool
	// pardonsDeaths is set once a rank has treated it as having failed.
	pardonsDeaths bool
	// isLeftBehind says that it was failed because a test with a mistake had left a call on it unmatched.
	isLeftBehind bool
	// formed is done when every rank has joined, or that has failed.
	formed *operation
	// open holds the matches that have a call, and have not run.
	open map[matchKey]*match
	err  error
}

// member is one rank's side of a communicator.
type member struct {
	// comm is nil until a split has run, and for ever after one with no color.
	comm   *comm
	device *deviceContext
	handle uint64
	site   string
	rank   int
	// group is nil unless the communicator is a process group.
	group *wire.ProcessGroup
	// label is its rank in messages: that in the job, where those of all members are known and distinct.
	label int
	// ready is done when the member can be used, or when its split has failed with err.
	ready *operation
	err   error
	// color and key are the arguments of the split that makes it.
	color, key int

	// collectives counts its collective calls. sends and recvs count its transfers, by peer.
	collectives int
	// recoveries counts its splits since a revoke, and grown the times that it has joined a larger communicator.
	recoveries, grown int
	sends, recvs      map[int]int
	// owed counts the open matches that lack this member's call.
	owed   int
	extras memberExtras
	// lastCall is its latest call on a stream.
	lastCall  *call
	finalized bool
	// transition is its latest suspend or resume, and suspendedAt is set between the one and the other.
	transition  *operation
	suspendedAt *string
	departure   departure
	// loss is set once it will take part in no more calls. toldErr is set once it has been told of another's.
	loss    *loss
	toldErr error
	// lossAtDestroy is set once it has aborted in a shrink, after which no rank may count on it.
	lossAtDestroy *loss
}

// departure is how a member went from its communicator. The zero departure is that of one that is still there.
type departure struct {
	// how is as in "exited".
	how, site string
	// kind is that of the error for a rank which still needs the member.
	kind error
	// epoch is that of the member's client at the time, and progress the model's.
	epoch    int
	progress int
	// loss is set if the other ranks are left to find out for themselves.
	loss *loss
}

// isSkip reports whether the member went in good order, so that a call which still needs it is one that it skipped.
func (d departure) isSkip() bool { return errors.Is(d.kind, ccl.ErrMismatch) }

func (m *Model) newComm(size int) *comm {
	return &comm{model: m, members: make([]*member, size), formed: newOperation(), open: map[matchKey]*match{}}
}

// newMember returns a member with a handle and no communicator yet.
func (d *deviceContext) newMember(ready *operation, site string) *member {
	c := d.client
	m := &member{device: d, ready: ready, site: site}
	m.handle = c.add(m)
	c.members = append(c.members, m)
	d.activity.Connected++
	return m
}

func (m *member) resource() trace.Resource {
	if m.group != nil {
		return trace.Resource{What: fmt.Sprintf("process group %q", m.group.Name), Site: m.site}
	}
	return trace.Resource{What: "communicator", Site: m.site}
}

func (m *member) context(*client) *deviceContext { return m.device }
func (m *member) client() *client                { return m.device.client }
func (m *member) name() string                   { return ranklist.Format(m.label) }

// failure returns the error of the member's split or of its communicator, or nil.
func (m *member) failure() error {
	if m.err == nil && m.comm != nil {
		return m.comm.err
	}
	return m.err
}

func (m *member) isReady() bool { return m.ready.isDone() && m.comm != nil }

// findReadyMember is [find] for a communicator that has formed, has not failed, and is not suspended.
func (c *client) findReadyMember(handle uint64, act action) (*member, error) {
	m, err := c.findFormedMember(handle, act)
	switch {
	case err != nil:
		return nil, err
	case m.toldErr != nil && !c.captures.isReplaying: // CUDA launches a graph whatever NCCL knows
		return nil, m.toldErr
	case m.suspendedAt != nil:
		return nil, c.misuse(suspendedComm, act, "the communicator was suspended%s, and has not been resumed", at(*m.suspendedAt))
	default:
		return m, nil
	}
}

// findFormedMember is findReadyMember for a communicator that may be suspended, or may have lost a rank.
func (c *client) findFormedMember(handle uint64, act action) (*member, error) {
	m, err := find[*member](c, handle, "communicator", act)
	if err != nil {
		return nil, err
	}
	if err := m.failure(); err != nil {
		return nil, err
	}
	if !m.isReady() {
		return nil, c.misuse(unusableComm, act, "the communicator created%s is not ready", at(m.site))
	}
	return m, nil
}

// fail ends the communicator's forming, and every call that is not already running, with err. Only the first failure counts.
func (g *comm) fail(err error) {
	if g.err != nil {
		return
	}
	g.err = err
	end := g.endOfCalls()
	for _, open := range g.openMatches() {
		open.cancel(end)
	}
	if !g.formed.isDone() {
		g.model.finishPart(g.formed)
	}
}

// openMatches returns them oldest first.
func (g *comm) openMatches() []*match {
	return slices.SortedFunc(maps.Values(g.open), func(a, b *match) int { return cmp.Compare(a.serial, b.serial) })
}

// checkOwedMatches fails the communicator if a call waits for this member, which has departed or has ended its epoch.
func (m *member) checkOwedMatches() {
	if m.owed == 0 {
		return
	}
	for _, open := range m.comm.openMatches() {
		if m.comm.err == nil {
			open.checkAbsentees()
		}
	}
}

// depart takes the member out of its communicator, and withdraws the calls that it still has pending.
func (m *member) depart(why departure) {
	c, g := m.client(), m.comm
	if !slices.Contains(c.members, m) {
		return // another thread has released it during this one's wait
	}
	c.members = without(c.members, m)
	m.departure = why
	m.departure.epoch = c.epoch
	m.departure.progress = c.model.progress
	m.device.activity.Released++
	if g == nil {
		return
	}
	g.departed++
	departed := ccl.Errorf(ccl.ErrRemote, "%s %s%s", m.name(), why.how, at(why.site))
	switch {
	case !g.formed.isDone():
		g.fail(fmt.Errorf("%w before %s had joined", departed, ranklist.Format(g.absentRanks()...)))
	case why.loss != nil:
		m.drop(why.loss)
	default:
		m.checkOwedMatches()
		for _, open := range g.openMatches() {
			open.withdraw(m, departed)
		}
	}
	if g.departed == len(g.members) {
		g.warnOfUnmatchedCall()
		g.fail(departed) // this only closes the matches that lost ranks have left open
	}
}
