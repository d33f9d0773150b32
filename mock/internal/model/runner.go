package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// A runner is a client that shows each test's findings as that test's failure, as the pytest plug-in does.
// A finding that it has taken stays a finding, so a runner that hides one does not make the run a pass.

// beginTest lets a test that is run again have the same findings again.
func (c *client) beginTest() {
	all, test := &c.model.findings, c.tests.current
	c.markSuite()
	c.tests.begun = test
	all.hasRunner = true
	delete(all.isGivenUp, test)
	for _, listed := range all.list {
		if test != "" && finding.Test(listed) == test {
			delete(all.seen, listed.Error())
		}
	}
}

func (c *client) findProcess(index int) int {
	others := slices.DeleteFunc(c.model.sortedClients(), func(other *client) bool { return other == c || !c.runsWith(other) })
	if index < 0 || index >= len(others) {
		return 0
	}
	return others[index].pid
}

// runsWith reports whether the other client descends from this one, or is in its test.
func (c *client) runsWith(other *client) bool {
	return other.descendsFrom(c) || c.tests.current != "" && other.tests.latest == c.tests.current
}

// endMismatchGrace reports now a mismatch of the client's test that is only waiting to hear from more ranks.
func (c *client) endMismatchGrace() {
	if slices.ContainsFunc(c.model.mismatches, func(open *match) bool { return slices.ContainsFunc(open.comm.clients(), c.runsWith) }) {
		c.model.reportMismatches()
	}
}

func (c *client) takeFinding(request wire.TakeFinding) Reply {
	if len(c.tests.taken) == 0 {
		c.endMismatchGrace()
		c.tests.taken = finding.Fold(c.takeAll(request.WithLeaks))
	}
	if len(c.tests.taken) == 0 {
		return Reply{}
	}
	found, _ := errors.AsType[*finding.Error](c.tests.taken[0]) // each of the list is one
	c.tests.taken = c.tests.taken[1:]
	reply := resultReply(wire.Result{Number: int64(len(found.Test))})
	reply.Err = errors.New(found.Test + found.Message()) // of no kind, so that it is not recorded again
	return reply
}

// takeAll marks the client's findings as shown, and returns them. It leaves the leaks of a test that has a mistake, which would bury the cause.
func (c *client) takeAll(withLeaks bool) []error {
	all := &c.model.findings
	var taken []error
	for i, listed := range all.list {
		found, _ := errors.AsType[*finding.Error](listed) // each of the list is one
		isLeft := errors.Is(found, ccl.ErrLeak) && (!withLeaks || all.hasMistakeOf(found.Test))
		if found.IsShown || isLeft || !c.mayTake(found.Test) {
			continue
		}
		shown := *found // others may be reading the original
		shown.IsShown = true
		all.list[i] = &shown
		taken = append(taken, &shown)
	}
	return taken
}

func (f *findings) hasMistakeOf(test string) bool {
	return slices.ContainsFunc(f.list, func(listed error) bool { return finding.Test(listed) == test && !errors.Is(listed, ccl.ErrLeak) })
}

func (c *client) mayTake(test string) bool {
	if c.tests.current != "" || test == "" {
		return test == c.tests.current
	}
	return !slices.ContainsFunc(c.model.sortedClients(), func(other *client) bool { return other != c && other.tests.begun == test })
}

func (c *client) giveUpTest(request wire.GiveUpTest) {
	all, test := &c.model.findings, c.tests.current
	if test == "" {
		return
	}
	c.endMismatchGrace()
	if all.isGivenUp == nil {
		all.isGivenUp = map[string]bool{}
	}
	all.isGivenUp[test] = true
	all.markErred(test)

	var excused []error
	all.list = slices.DeleteFunc(all.list, func(listed error) bool {
		found, _ := errors.AsType[*finding.Error](listed) // each of the list is one
		switch {
		case found.Test != test:
			return false
		case errors.Is(found, ccl.ErrLeak) && !found.IsShown:
			return true
		case request.IsExpected:
			excused = append(excused, found)
		}
		return request.IsExpected
	})
	for _, found := range finding.Fold(excused) {
		c.model.addRemark(fmt.Errorf("%w\n  (the test is expected to fail)", found))
	}
}

// judgeLeaks leaves to the client's exit what was made outside any test.
func (c *client) judgeLeaks(request wire.JudgeLeaks) int {
	leaks := slices.DeleteFunc(c.leaksAmong("ended its tests", from(0)), func(leak *finding.Error) bool { return leak.Test == "" })
	if request.OnlyCount {
		return len(leaks)
	}
	for _, leak := range leaks {
		_ = c.record(leak)                    // the runner takes it
		c.model.findings.markErred(leak.Test) // so that the exit does not find it again
	}
	return len(leaks)
}
