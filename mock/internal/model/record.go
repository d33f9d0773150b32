package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
)

// maxFindings leaves room for one from each rank of a large job. Leaks are counted apart, so that they cannot crowd out a mistake.
const maxFindings = 4096

type findings struct {
	list []error
	// remarks are worth telling the user, and fail nothing.
	remarks []error
	// seen holds their messages, so that one that reaches many ranks is listed once.
	seen            map[string]bool
	leaks, mistakes int

	// actor is the client whose request or exit came last, and whose test a remark names. It is nil before the first.
	actor *client
	// hasErred holds the tests that have had a mistake. One that was expected outside any test is left out.
	hasErred     map[string]bool
	expectations []*expectation
	isSuite      bool
	hasRunner    bool
	// isGivenUp holds the tests that a runner has given up.
	isGivenUp map[string]bool

	// isUsed says that a program has done more than ask about versions and devices, and queries names the functions that it began with.
	isUsed  bool
	queries map[string]bool
}

// Findings returns the mistakes, and the calls that the mock lacks, that it has seen so far, whether or not their callers
// took notice. Each is a [finding.Error] with a title.
func (m *Model) Findings() []error { return slices.Clone(m.findings.list) }

// Notes are what is worth telling of a run, besides its findings.
type Notes = finding.Notes

// Notes returns those of the run so far.
func (m *Model) Notes() Notes {
	all := &m.findings
	notes := Notes{
		Remarks:        finding.Fold(all.remarks),
		SkippedKernels: m.skippedKernels,
		OnlyQueried:    !all.isUsed && len(m.uniqueIDs) == 0 && m.skippedKernels == 0,
		Queries:        slices.Sorted(maps.Keys(all.queries)),
	}
	for _, e := range all.expectations {
		if e.isMet() {
			notes.Expected = append(notes.Expected, e.mistake)
		}
	}
	return notes
}

// record returns an error of the client's with its sites expanded. If it is a mistake or a call that the mock lacks,
// it is added to the findings, unless a test has expected it, or it is a refusal within a test.
func (c *client) record(err error) error {
	if err == nil {
		return nil
	}
	return c.model.recordAgainst([]*client{c}, c.tests.current, err)
}

// record is [client.record] for a mistake that lies between the communicator's ranks.
func (g *comm) record(err error) error { return g.model.recordAgainst(g.clients(), g.test(), err) }

// recordAgainst is [client.record] for the given clients. The test is for a finding that names none.
func (m *Model) recordAgainst(clients []*client, test string, err error) error {
	if list, isList := err.(*several); isList { //nolint:errorlint // it is never wrapped
		var recorded several
		for _, each := range *list {
			recorded = append(recorded, m.recordAgainst(clients, test, each))
		}
		return &recorded
	}
	if !errors.Is(err, ccl.ErrMisuse) && !errors.Is(err, ccl.ErrUnsupported) {
		return m.expandError(err)
	}
	if known, ok := errors.AsType[*finding.Error](err); ok && known.IsRecorded {
		m.meetExpectations(known, clients) // a rank may declare a mistake that the others have made already
		return m.expandError(err)
	}
	found := m.asFinding(err, test)
	found.IsRecorded = true
	m.findings.isUsed = true
	switch {
	case m.meetExpectations(found, clients):
		if found.Test != "" {
			m.findings.markErred(found.Test)
		}
	case m.findings.isGivenUp[found.Test]:
	case found.IsRefusal && found.Test != "":
		m.addRemark(fmt.Errorf("%w (the real library refuses this too)", found))
	default:
		m.addFinding(found)
	}
	return found
}

// asFinding expands the sites of a finding and gives it its test, in place. It wraps any other error in a new finding.
func (m *Model) asFinding(err error, test string) *finding.Error {
	found, isFinding := err.(*finding.Error) //nolint:errorlint // a wrapper has words of its own
	if !isFinding {
		found = new(finding.Error)
		if inner, ok := errors.AsType[*finding.Error](err); ok {
			*found = *inner
		}
		found.Err = err
		found.OpensWithRanks = false
	}
	found.Err = m.expandError(found.Err)
	found.Title = m.expand(found.Title)
	return found.In(cmp.Or(found.Test, test))
}

func (m *Model) addFinding(found *finding.Error) {
	all := &m.findings
	count := &all.leaks
	if !errors.Is(found, ccl.ErrLeak) {
		count = &all.mistakes
		all.markErred(found.Test)
	}
	if message := found.Error(); *count < maxFindings && !all.seen[message] {
		*count++
		all.seen[message] = true
		all.list = append(all.list, found)
	}
}

func (f *findings) markErred(test string) {
	if f.hasErred == nil {
		f.hasErred = map[string]bool{}
	}
	f.hasErred[test] = true
}

// remark records something that the user should hear of, and that is no mistake.
func (m *Model) remark(err error) {
	test := ""
	if actor := m.findings.actor; actor != nil {
		test = actor.tests.current
	}
	m.addRemark(m.asFinding(err, test))
}

func (m *Model) addRemark(err error) {
	if message := err.Error(); len(m.findings.remarks) < maxFindings && !m.findings.seen[message] {
		m.findings.seen[message] = true
		m.findings.remarks = append(m.findings.remarks, err)
	}
}

func (m *Model) noteQuery(function string) {
	if m.findings.queries == nil {
		m.findings.queries = map[string]bool{}
	}
	if len(m.findings.queries) < maxFindings {
		m.findings.queries[function] = true
	}
}

func (m *Model) expand(text string) string {
	if m.config.Expand == nil {
		return text
	}
	return m.config.Expand(text)
}

// expandError returns an error of the same kind whose sites are source lines, or nil for nil.
func (m *Model) expandError(err error) error {
	if err == nil || m.config.Expand == nil {
		return err
	}
	if text := m.expand(err.Error()); text != err.Error() {
		return ccl.Errorf(err, "%s", text)
	}
	return err
}
