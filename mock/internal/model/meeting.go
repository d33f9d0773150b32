package model

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// meeting is a call on the host by which ranks of a process group set something up. Meetings on one topic match in order.
// They are matches like any other, so a rank that skips one, or a deadlock through one, is found in the same ways.
type meeting struct {
	topic string
	// ranks are those that take part, in the order of their slots. It is nil if all do.
	ranks []int
	// terms is what they must agree on.
	terms string
	// usedGPU is set for a [wire.UseGPU].
	usedGPU *ccl.Location
}

func (t *meeting) slotOf(rank int) int {
	if t.ranks == nil {
		return rank
	}
	return slices.Index(t.ranks, rank)
}

func (c *call) describeMeeting() trace.Call {
	terms := []trace.Term{{Name: "call", Value: "meeting"}, {Name: "group", Value: c.meeting.terms}}
	return trace.Call{Text: c.words.Text, Site: c.site, Terms: terms}
}

// findAttendee returns the client's side of a communicator, if the ranks are some of that one's and include its own.
func (c *client) findAttendee(handle uint64, ranks []int, act action) (*member, error) {
	m, err := c.findReadyMember(handle, act)
	if err != nil || ranks == nil {
		return m, err
	}
	sorted := slices.Compact(slices.Sorted(slices.Values(ranks)))
	if !slices.Contains(ranks, m.rank) || len(sorted) < len(ranks) || sorted[0] < 0 || sorted[len(sorted)-1] >= len(m.comm.members) {
		return nil, c.misuse(invalidArgument, act, "%v are not distinct ranks of group %q that include the caller", ranks, m.comm.name)
	}
	return m, nil
}

// attend issues the member's call for a meeting, as the only one of the operation.
func (m *member) attend(op *operation, c *call) {
	c.hostCall = c.words.Name
	if c.hostCall == "" {
		c.hostCall = "meeting"
	}
	m.extras.meetings = append(slices.DeleteFunc(m.extras.meetings, (*operation).isDone), op)
	m.callOnHost(op, c)
}

// awaitMeeting answers the request when the member's meeting is over.
func (conn *connection) awaitMeeting(m *member, op *operation, mode wire.Mode, site string) Reply {
	finish := func() Reply { return replyWith(m.failure()) }
	return conn.await(op, mode, wait{action: action{name: "wait for the other ranks", site: site}, finish: finish})
}

// announceGroup serves [wire.AnnounceGroup].
func (conn *connection) announceGroup(request wire.AnnounceGroup, site string) Reply {
	m, err := conn.client.findAttendee(request.Comm, nil, action{name: request.Words.Name, site: site})
	if err != nil {
		return replyWith(err)
	}
	op := newOperation()
	m.attend(op, &call{site: site, words: &request.Words, meeting: &meeting{topic: "announcement", terms: request.Terms}})
	if !request.Waits {
		return replyWith(m.failure())
	}
	return conn.awaitMeeting(m, op, request.Mode, site)
}

// newSubgroup serves [wire.NewSubgroup].
func (c *client) newSubgroup(request wire.NewSubgroup, site string) (uint64, error) {
	ranks := make([]int, len(request.Ranks))
	for i, listed := range request.Ranks {
		ranks[i] = listed.Rank
	}
	parent, err := c.findAttendee(request.Comm, ranks, action{name: request.Words.Name, site: site})
	if err != nil {
		return 0, err
	}
	op := newOperation()
	child := parent.device.newMember(op, site)
	child.group = &request.Group
	child.key = slices.Index(ranks, parent.rank)
	about := &meeting{topic: fmt.Sprint("subgroup ", ranks), ranks: ranks}
	parent.attend(op, &call{site: site, words: &request.Words, meeting: about, child: child})
	return child.handle, nil
}

// useGPU serves [wire.UseGPU].
func (conn *connection) useGPU(request wire.UseGPU, site string) Reply {
	act := action{name: request.Words.Name, site: site}
	m, err := conn.client.findReadyMember(request.Comm, act)
	if err != nil {
		return replyWith(err)
	}
	var ranks []int
	if request.Peer >= 0 {
		ranks = slices.Compact([]int{min(m.rank, request.Peer), max(m.rank, request.Peer)})
	}
	if _, err := conn.client.findAttendee(request.Comm, ranks, act); err != nil {
		return replyWith(err)
	}
	op := newOperation()
	about := &meeting{topic: fmt.Sprint("GPUs of ", ranks), ranks: ranks, usedGPU: &request.GPU}
	m.attend(op, &call{site: site, words: &request.Words, meeting: about})
	return conn.awaitMeeting(m, op, request.Mode, site)
}

// findSharedGPU returns a finding if the match is a meeting in which several ranks have chosen one GPU, and otherwise nil.
func (m *match) findSharedGPU() error {
	if m.first.meeting == nil || m.first.meeting.usedGPU == nil {
		return nil
	}
	users := map[gpu][]*call{}
	gpuOf := func(c *call) gpu {
		return gpu{host: c.client().host + c.client().claimedHost, location: *c.meeting.usedGPU}
	}
	for _, c := range m.calls {
		users[gpuOf(c)] = append(users[gpuOf(c)], c)
	}
	for _, first := range m.calls {
		sharers := users[gpuOf(first)]
		if len(sharers) == 1 {
			continue
		}
		rows := map[int]string{}
		var ranks []int
		for _, c := range sharers {
			rows[c.member.label] = c.words.Text + "  " + c.site
			ranks = append(ranks, c.member.label)
		}
		err := ccl.Errorf(ccl.ErrMisuse, "%s of group %q use one GPU, %s, and NCCL needs one for each\n%s",
			ranklist.Format(ranks...), m.comm.name, *first.meeting.usedGPU, ranklist.Table(rows))
		return asRefusal(finding.Among(err, ranks, nil).Titled("ranks use one GPU in " + first.brief()))
	}
	return nil
}
