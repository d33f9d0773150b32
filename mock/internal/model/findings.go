package model

import (
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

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

// refusal is [client.misuse] for a call that the real library refuses too, and with the same result.
func (c *client) refusal(what mistake, act action, format string, args ...any) error {
	return asRefusal(c.misuse(what, act, format, args...))
}

// asRefusal marks a finding as a call that the real library refuses too, and with the same result. It returns err.
func asRefusal(err error) error {
	if found, ok := errors.AsType[*finding.Error](err); ok {
		found.IsRefusal = true
	}
	return err
}

// reportMisuse returns the finding for a mistake that a drop-in library has seen for itself.
func (c *client) reportMisuse(report wire.ReportMisuse, site string) error {
	c.takeSubjectFromThread(report.GPU)
	rest := ccl.Errorf(ccl.ErrMisuse, ": %s%s", report.Problem, commaAt(site))
	found := finding.Of(c.ranks(), rest).Titled(report.Problem + commaAt(site))
	found.IsRefusal = report.IsRefusal
	return found.In(report.Test)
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
	if c.programThreads() > 1 {
		c.subject = c.contexts[location]
	}
}

func commaAt(site string) string {
	if site == "" {
		return ""
	}
	return "," + at(site)
}
