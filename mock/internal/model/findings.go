package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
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
}

// Findings returns the mistakes, and the calls that the mock lacks, that it has seen so far, whether or not their callers
// took notice. Each is a [finding.Error] with a title.
func (m *Model) Findings() []error { return slices.Clone(m.findings.list) }

// Notes returns what is worth telling of the run so far, besides the findings.
func (m *Model) Notes() finding.Notes {
	return finding.Notes{Remarks: finding.Fold(m.findings.remarks), SkippedKernels: m.skippedKernels}
}

// record returns err with its sites expanded. If it is a mistake or a call that the mock lacks, it is added to the findings.
func (m *Model) record(err error) error {
	if err == nil {
		return nil
	}
	err = m.expandError(err)
	if !errors.Is(err, ccl.ErrMisuse) && !errors.Is(err, ccl.ErrUnsupported) {
		return err
	}
	count := &m.findings.mistakes
	if errors.Is(err, ccl.ErrLeak) {
		count = &m.findings.leaks
	}
	if message := err.Error(); *count < maxFindings && !m.findings.seen[message] {
		*count++
		m.findings.seen[message] = true
		m.findings.list = append(m.findings.list, err)
	}
	return err
}

// remark records something that the user should hear of, and that is no mistake.
func (m *Model) remark(err error) {
	err = m.expandError(err)
	if message := err.Error(); len(m.findings.remarks) < maxFindings && !m.findings.seen[message] {
		m.findings.seen[message] = true
		m.findings.remarks = append(m.findings.remarks, err)
	}
}

func (m *Model) expand(text string) string {
	if m.config.Expand == nil {
		return text
	}
	return m.config.Expand(text)
}

// expandError returns an error of the same kind, and a finding for a finding, whose sites are source lines.
func (m *Model) expandError(err error) error {
	if m.config.Expand == nil {
		return err
	}
	if found, ok := err.(*finding.Error); ok { //nolint:errorlint // a wrapper's own words must be expanded too
		expanded := *found
		expanded.Err = m.expandError(found.Err)
		expanded.Title = m.expand(found.Title)
		return &expanded
	}
	if text := m.expand(err.Error()); text != err.Error() {
		return ccl.Errorf(err, "%s", text)
	}
	return err
}

// action is what a client was doing, for a message.
type action struct {
	// name is as in "free". It is empty if the action is a call.
	name string
	call *call
	site string
}

// String is as in "free at train.c:88", or "all-reduce(sum, float32 x 8) at train.c:88".
func (a action) String() string {
	if a.call != nil {
		return a.call.String()
	}
	return a.name + at(a.site)
}

// brief is String without a call's arguments.
func (a action) brief() string {
	if a.call != nil {
		return a.call.brief()
	}
	return a.String()
}

// at returns " at SITE", or nothing if the site is not known.
func at(site string) string {
	if site == "" {
		return ""
	}
	return " at " + site
}

// mistake is a way in which one action can be wrong by itself.
type mistake struct {
	kind error
	// title is followed by the action.
	title string
}

var (
	invalidArgument = mistake{kind: ccl.ErrInvalidArgument, title: "invalid argument in"}
	unknownHandle   = mistake{kind: ccl.ErrInvalidArgument, title: "unknown handle in"}
	useAfterRelease = mistake{kind: ccl.ErrInvalidArgument, title: "use after release in"}
	unusableComm    = mistake{kind: ccl.ErrInvalidArgument, title: "unusable communicator in"}
	pageableMemory  = mistake{kind: ccl.ErrInvalidArgument, title: "pageable memory in"}
	overrun         = mistake{kind: ccl.ErrInvalidArgument, title: "buffer overrun in"}
	wrongGPU        = mistake{kind: ccl.ErrInvalidArgument, title: "wrong GPU in"}
	syncMissing     = mistake{kind: ccl.ErrMisuse, title: "missing sync before"}
	neverSynced     = mistake{kind: ccl.ErrMisuse, title: "missing sync after"}
)

// misuse returns a finding against the client, as in "rank 1: free at train.c:88: the buffer was already freed".
func (c *client) misuse(what mistake, act action, format string, args ...any) error {
	rest := ccl.Errorf(what.kind, ": %s: %s", act, fmt.Sprintf(format, args...))
	return finding.Of(c.ranks(), rest).Titled(what.title + " " + act.brief())
}

// reportMisuse returns the finding for a mistake that a drop-in library has seen for itself.
func (c *client) reportMisuse(report wire.ReportMisuse, site string) error {
	c.takeSubjectFromThread(report.GPU)
	rest := ccl.Errorf(ccl.ErrMisuse, ": %s%s", report.Problem, commaAt(site))
	return finding.Of(c.ranks(), rest).Titled(report.Problem + commaAt(site))
}

// reportUnsupported returns the finding for something that the mock lacks. No rank is at fault for that.
func (c *client) reportUnsupported(report wire.ReportUnsupported, site string) error {
	c.takeSubjectFromThread(report.GPU)
	text := "the mock does not support " + report.Feature + commaAt(site)
	if report.Advice != "" {
		text += ": " + report.Advice
	}
	found := finding.Of(c.ranks(), ccl.Errorf(ccl.ErrUnsupported, ": %s", text))
	found.AtFault = nil
	return found.Titled(report.Feature + " is unsupported" + at(site))
}

// takeSubjectFromThread takes the calling thread's GPU to tell its rank, unless one thread drives all the GPUs.
func (c *client) takeSubjectFromThread(location ccl.Location) {
	if len(c.threads) > 1 {
		c.subject = c.contexts[location]
	}
}

func commaAt(site string) string {
	if site == "" {
		return ""
	}
	return "," + at(site)
}

// mayGiveUp reports whether the client's exit may be the consequence of a mistake that has been found already.
func (c *client) mayGiveUp() bool { return c.model.findings.mistakes > 0 && c.jobRank < 0 }
