package model

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// expectation is a test's word that it is about to make a mistake. While it is open, no mistake that fits it is a finding.
type expectation struct {
	owner            *client
	test, text, site string
	// handles are those that were given while it was open. The first is its own. serials are those of the clients that came meanwhile.
	handles, serials interval
	isOpen           bool
	// mistake is the first that fitted it, or nil.
	mistake error
	// leaks were recorded before that, against clients that it covers.
	leaks []error
}

// interval holds the numbers from first to last.
type interval struct{ first, last uint64 }

func from(first uint64) interval     { return interval{first: first, last: math.MaxUint64} }
func (i interval) has(n uint64) bool { return i.first <= n && n <= i.last }

func (e *expectation) isMet() bool { return e.mistake != nil }

// covers reports whether the client is the owner, or descends from it.
func (e *expectation) covers(c *client) bool { return c.descendsFrom(e.owner) }

// hasStarted reports whether the client is a process that the owner started while the expectation was open.
func (e *expectation) hasStarted(c *client) bool {
	return e.covers(c) && e.serials.has(uint64(c.serial))
}

// concerns reports whether a finding against the clients falls under the expectation.
// One of the owner's must be of the same test. A child may still go by the name of the test that started it.
func (e *expectation) concerns(found *finding.Error, clients []*client) bool {
	isOtherTest := found.Test != "" && e.test != "" && found.Test != e.test
	return e.isOpen && slices.ContainsFunc(clients, func(c *client) bool { return e.covers(c) && (c != e.owner || !isOtherTest) })
}

// fits reports whether the finding is the mistake that was declared. The test's own name is no part of what is searched.
func (e *expectation) fits(found *finding.Error) bool {
	switch {
	case !errors.Is(found, ccl.ErrMisuse):
		return false
	case e.text == "":
		return !errors.Is(found, ccl.ErrLeak)
	default:
		return e.text == finding.Kind(found) || strings.Contains(found.Title, e.text) || strings.Contains(found.Message(), e.text)
	}
}

func (c *client) expectMisuse(request wire.ExpectMisuse, site string) uint64 {
	m := c.model
	c.reportOwnMismatches() // what came before is not expected
	e := &expectation{owner: c, test: c.tests.current, text: request.Text, site: site, isOpen: true}
	e.handles = from(m.newHandle())
	e.serials = from(uint64(m.clientsSeen) + 1)
	m.findings.expectations = append(m.findings.expectations, e)
	m.findings.isUsed = true
	return e.handles.first
}

// meetExpectations reports whether a finding against the clients was expected, and marks each expectation that it meets.
func (m *Model) meetExpectations(found *finding.Error, clients []*client) bool {
	isExpected := false
	for _, e := range m.findings.expectations {
		switch {
		case !e.concerns(found, clients):
		case e.fits(found):
			isExpected = true
			e.meet(found)
		case errors.Is(found, ccl.ErrLeak) && !e.isMet():
			e.leaks = append(e.leaks, found)
		}
	}
	return isExpected
}

// meet withdraws the leaks of the ranks that gave up before the mistake was found.
func (e *expectation) meet(found *finding.Error) {
	if e.isMet() {
		return
	}
	e.mistake = found
	all := &e.owner.model.findings
	all.list = slices.DeleteFunc(all.list, func(listed error) bool { return slices.Contains(e.leaks, listed) })
	if e.test != "" {
		all.markErred(e.test)
	}
}

// endExpectation answers as soon as the mistake has come. Failing that it gives it a grace, since the hub may not yet have seen
// a child's exit, and waits until the timeout for another process that has yet to make its side of one of the client's calls.
func (conn *connection) endExpectation(request wire.EndExpectation, site string) Reply {
	c, m := conn.client, conn.model
	i := slices.IndexFunc(m.findings.expectations, func(e *expectation) bool {
		return e.owner == c && e.isOpen && e.handles.first == request.Expectation
	})
	if i < 0 {
		return replyWith(c.misuse(unknownHandle, action{name: "end of expected misuse", site: site}, "this process has no such expectation open"))
	}
	e := m.findings.expectations[i]
	if e.isMetByNow() {
		return replyWith(e.end())
	}
	deadline := m.now.Add(m.config.Timeout)
	var look func()
	look = func() {
		switch {
		case conn.closed || !e.isOpen:
		case !e.isMetByNow() && m.now.Before(deadline) && c.awaitsAnotherProcess():
			m.after(m.config.MismatchGrace, look)
		default:
			conn.answer(replyWith(e.end()))
		}
	}
	m.after(m.config.MismatchGrace, look)
	return replyLater
}

// isMetByNow first has those mistakes found that would otherwise be found later: a mismatch in its grace, and the owner's leaks.
func (e *expectation) isMetByNow() bool {
	m := e.owner.model
	if slices.ContainsFunc(m.mismatches, func(open *match) bool { return slices.ContainsFunc(open.comm.clients(), e.covers) }) {
		m.reportMismatches()
	}
	if e.text == finding.Kind(ccl.ErrLeak) {
		for _, leak := range e.owner.leaksAmong("went on", e.handles) {
			e.meet(leak)
		}
	}
	return e.isMet()
}

func (c *client) awaitsAnotherProcess() bool {
	return slices.ContainsFunc(c.unmatched(), func(open *match) bool { return open.comm.hasOtherClientThan(c) })
}

// end closes the expectation. Unless that was met, it records and returns a finding.
func (e *expectation) end() error {
	m := e.owner.model
	e.isOpen = false
	e.handles.last = m.lastHandle
	e.serials.last = uint64(m.clientsSeen)
	if e.isMet() {
		return nil
	}
	wanted := "a misuse"
	if e.text != "" {
		wanted = fmt.Sprintf("the misuse %q", e.text)
	}
	unmet := &finding.Error{
		Err:   ccl.Errorf(ccl.ErrMisuse, "%s was expected%s, and did not happen", wanted, at(e.site)),
		Title: "expected misuse did not happen" + at(e.site),
	}
	return m.recordAgainst(nil, e.test, unmet) // against nobody, so that no other expectation takes it for its own
}

// endExpectations ends those that a client has left open at its exit.
func (c *client) endExpectations() {
	for _, e := range c.model.findings.expectations {
		if e.owner == c && e.isOpen {
			_ = e.end() // nobody is left to tell
		}
	}
}
