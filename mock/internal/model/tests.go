package model

import (
	"cmp"
	"errors"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// A test is known by its name, which all the threads and processes that take part in it share. Outside any test the name is empty.
// What a mistake leaves behind is excused within its test, and nowhere else.

// clientTests is what is known of the test suite that a client runs.
type clientTests struct {
	// lineage holds the ids of its process and of that one's ancestors.
	lineage []int
	isSuite bool
	// isMeantToDie is set in the child of a death test.
	isMeantToDie bool
	// current is the test of its latest request, and ofThread that of each thread which is in one.
	current  string
	ofThread map[*thread]string
	// latest is the one that any thread has entered last. Unless isParallel is set, the other threads will follow.
	latest     string
	isParallel bool
	// inherited is the name that it still gives, if it has gone along with an ancestor into a later test. Otherwise it is empty.
	inherited string
	// ofObject holds, by handle, the test that made each object, unless none did.
	ofObject  map[uint64]string
	leftovers []leftover
	// begun is the test that it has begun as a runner, and taken the findings that it has taken and has yet to be sent.
	begun string
	taken []error
}

// leftover is a match that still lacked a rank's call when the test that had made one of its calls ended.
type leftover struct {
	match *match
	test  string
	// arrived is how many calls it had then.
	arrived int
}

func (l leftover) isOpen() bool { return l.match.comm.open[l.match.key] == l.match }

// isLeftBehind reports whether the match is open, though all the ranks that are left have gone on to other tests.
func (l leftover) isLeftBehind() bool {
	isStillIn := func(m *member) bool { return m.departure.kind == nil && m.client().tests.latest == l.test }
	return l.isOpen() && !slices.ContainsFunc(l.match.comm.members, isStillIn)
}

// cutShort is how its calls end. A sync succeeds after that, as after an abort, so a later test goes on.
func (l leftover) cutShort() error {
	return ccl.Errorf(ccl.ErrAborted, "%s left %s unmatched", l.test, l.match.first)
}

// Suite is what is known of a program's tests.
type Suite struct {
	// IsSuite says that some process has run under a test framework.
	IsSuite bool
	// HasExpectedMistake says that there has been a mistake which a test had declared, and which is therefore no finding.
	HasExpectedMistake bool
	// HasRunner says that some process shows the tests' findings itself.
	HasRunner bool
}

// Suite looks at the program's tests now.
func (m *Model) Suite() Suite {
	return Suite{
		IsSuite:            m.findings.isSuite,
		HasExpectedMistake: slices.ContainsFunc(m.findings.expectations, (*expectation).isMet),
		HasRunner:          m.findings.hasRunner,
	}
}

func (c *client) introduce(request wire.Introduce) {
	for _, process := range request.Lineage {
		c.tests.lineage = append(c.tests.lineage, process.PID)
	}
	c.tests.isMeantToDie = request.IsMeantToDie
	if request.IsSuite {
		c.markSuite()
	}
}

func (c *client) markSuite() {
	c.tests.isSuite = true
	c.model.findings.isSuite = true
}

// resumeTest is called before each request is served. What is made or found from then on belongs to the test of its thread.
func (conn *connection) resumeTest() {
	c := conn.client
	c.tests.current = c.tests.ofThread[conn.thread]
	c.model.findings.actor = c
}

// beforeExit is called before a client's exit is judged, and [client.endExpectations] after.
func (c *client) beforeExit() {
	if !c.tests.isParallel {
		c.tests.current = c.tests.latest
	}
	c.model.findings.actor = c
	c.model.findings.isUsed = c.model.findings.isUsed || c.supervised
}

func (conn *connection) enterTest(request wire.EnterTest) {
	c, tests := conn.client, &conn.client.tests
	if tests.ofThread == nil {
		tests.ofThread = map[*thread]string{}
		tests.ofObject = map[uint64]string{}
	}
	if tests.inherited != "" && request.Name == tests.inherited {
		request.Name = tests.latest
	}
	isSameTest := tests.isParallel || request.IsParallel || request.Name == tests.latest
	if !isSameTest {
		c.takeDescendantsInto(request.Name)
		c.leaveTest(tests.latest)
	}
	tests.latest = request.Name
	tests.isParallel = tests.isParallel || request.IsParallel
	tests.ofThread[conn.thread] = request.Name
	conn.resumeTest()
	if request.Name != "" {
		c.markSuite()
	}
	if !isSameTest {
		c.model.clearAfterMistakes()
	}
}

// takeDescendantsInto moves the client's descendants that are in its test on to its next one.
// The workers of a pool that outlives a test know only the name that they were started with.
func (c *client) takeDescendantsInto(test string) {
	if test == "" || c.tests.latest == "" {
		return
	}
	for _, other := range c.model.sortedClients() {
		tests := &other.tests
		if other == c || !other.descendsFrom(c) || tests.isParallel || tests.latest != c.tests.latest {
			continue
		}
		other.leaveTest(tests.latest)
		tests.inherited = cmp.Or(tests.inherited, tests.latest)
		tests.latest = test
		for t := range tests.ofThread {
			tests.ofThread[t] = test
		}
	}
}

// descendsFrom reports whether the client is the other's process, or one that descends from it.
func (c *client) descendsFrom(other *client) bool {
	return c == other || len(other.tests.lineage) > 0 && slices.Contains(c.tests.lineage, other.tests.lineage[0])
}

// leaveTest notes what the test leaves unmatched, and reports a mismatch that is only waiting to hear from more ranks.
func (c *client) leaveTest(test string) {
	tests := &c.tests
	tests.leftovers = slices.DeleteFunc(tests.leftovers, func(l leftover) bool { return !l.isOpen() })
	for _, open := range c.unmatched() {
		isListed := slices.ContainsFunc(tests.leftovers, func(l leftover) bool { return l.match.comm == open.comm })
		if test != "" && !isListed {
			tests.leftovers = append(tests.leftovers, leftover{match: open, test: test, arrived: open.arrived})
		}
	}
	tests.current = test
	c.endCapturesOf(test)
	c.reportOwnMismatches()
}

// unmatched returns the matches that have a call of the client's, and lack another's or have lost a rank. Those of each communicator are oldest first.
func (c *client) unmatched() []*match {
	var found []*match
	for _, m := range c.members {
		if m.comm == nil {
			continue
		}
		for _, open := range m.comm.openMatches() {
			hasOwn := slices.ContainsFunc(open.calls, func(made *call) bool { return made != nil && made.member == m })
			if hasOwn && (open.arrived < len(open.calls) || open.lostMember() != nil) {
				found = append(found, open)
			}
		}
	}
	return found
}

// reportOwnMismatches ends the grace of the mismatches, if the client is in the communicator of any.
func (c *client) reportOwnMismatches() {
	if slices.ContainsFunc(c.model.mismatches, func(m *match) bool { return slices.Contains(m.comm.clients(), c) }) {
		c.model.reportMismatches()
	}
}

// clearAfterMistakes cuts short the calls that a test with a mistake has left unmatched, once all their ranks have left that test.
// They would otherwise hold up their GPUs for the rest of the suite.
func (m *Model) clearAfterMistakes() {
	for _, c := range m.sortedClients() {
		for _, l := range c.tests.leftovers {
			if m.findings.hasErred[l.test] && l.isLeftBehind() {
				l.match.comm.isLeftBehind = true
				l.match.comm.fail(l.cutShort())
			}
		}
	}
}

// endOfCalls returns the error with which the communicator's pending calls end when it fails.
// That is its own, unless an earlier test has left them behind, and no later one has added to them.
func (g *comm) endOfCalls() error {
	for _, c := range g.clients() {
		for _, l := range c.tests.leftovers {
			if l.match.comm == g && l.match.arrived == l.arrived && l.isLeftBehind() {
				return l.cutShort()
			}
		}
	}
	return g.err
}

// clients returns those of the ranks that have joined, in no order and perhaps repeated.
func (g *comm) clients() []*client {
	var clients []*client
	for _, m := range g.members {
		if m != nil {
			clients = append(clients, m.client())
		}
	}
	return clients
}

// test returns the test that a mistake on the communicator belongs to: one that has left a call unmatched, or else one that is running.
func (g *comm) test() string {
	clients := g.clients()
	for _, c := range clients {
		for _, l := range c.tests.leftovers {
			if l.match.comm == g && l.isOpen() {
				return l.test
			}
		}
	}
	for _, m := range g.members {
		if m != nil && m.runningTest() != "" {
			return m.runningTest()
		}
	}
	return ""
}

// runningTest returns the test that uses the member. Where tests run side by side, that is the one which made it.
func (m *member) runningTest() string {
	tests := &m.client().tests
	if tests.isParallel {
		return tests.ofObject[m.handle]
	}
	return tests.latest
}

// testOf returns the test that made the object.
func (c *client) testOf(handle uint64) string { return c.tests.ofObject[handle] }

// isExcused reports whether a mistake, expected or not, may be why the program has not waited for the object or released it.
func (c *client) isExcused(handle uint64) bool {
	if c.jobRank >= 0 {
		return false
	}
	found := &c.model.findings
	if test := c.testOf(handle); test != "" && found.hasErred[test] {
		return true
	}
	if m, isMember := c.objects[handle].(*member); isMember && m.isSpoiled() {
		return true
	}
	return slices.ContainsFunc(found.expectations, func(e *expectation) bool { return e.isMet() && e.covers(c) && e.handles.has(handle) })
}

// isSpoiled reports whether a mistake has failed the member, which then cannot be destroyed.
func (m *member) isSpoiled() bool {
	return errors.Is(m.failure(), ccl.ErrMisuse) || m.comm != nil && m.comm.isLeftBehind
}

// mayGiveUp reports whether the client's exit may be the consequence of a mistake that has been found already.
// A suite that runs to its end has not given up, whatever its tests have done.
func (c *client) mayGiveUp() bool {
	found := &c.model.findings
	switch {
	case c.jobRank >= 0:
		return false
	case found.hasErred[""], found.hasErred[c.tests.current]:
		return true
	case !c.tests.isSuite && found.mistakes > 0:
		return true
	default:
		return slices.ContainsFunc(found.expectations, func(e *expectation) bool { return e.isMet() && e.hasStarted(c) })
	}
}
