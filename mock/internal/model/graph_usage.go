package model

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// This file has the rules of NCCL's guide for graphUsageMode and NCCL_GRAPH_MIXING_SUPPORT. NCCL takes a call that breaks one,
// and may then hang. So the mock records a finding, and takes the call too.

var (
	forbiddenCapture = mistake{kind: ccl.ErrMisuse, title: "graphs are off in"}
	forbiddenMixing  = mistake{kind: ccl.ErrMisuse, title: "graph mixing is off in"}
)

const mixingIsOff = "and graphUsageMode=1 or NCCL_GRAPH_MIXING_SUPPORT=0 has turned mixing off"

// reportForbiddenCapture takes a call on a communicator that is being captured.
func reportForbiddenCapture(next *call) {
	if next.member.extras.graphUsage == wire.GraphsForbidden {
		reportUsage(forbiddenCapture, next, "it is captured, and the communicator created%s has graphUsageMode=0, which promises no graphs",
			at(next.member.site))
	}
}

// reportMixing takes calls that are about to be issued. A graph's call is outstanding until the host has seen it end.
func reportMixing(calls []*call) {
	for _, next := range calls {
		if next.member == nil || next.member.extras.graphUsage != wire.GraphsUnmixed {
			continue
		}
		switch last := next.member.lastCall; {
		case last == nil || last.graph == 0 || last.isKnownOver():
		case next.graph == 0:
			reportUsage(forbiddenMixing, next, "it is not captured, the graph with %s has not been synced, %s", last, mixingIsOff)
		case next.launch != last.launch && !next.stream.runsAfter(last):
			reportUsage(forbiddenMixing, next, "its graph does not wait for the one with %s, %s", last, mixingIsOff)
		}
	}
}

func reportUsage(what mistake, next *call, format string, args ...any) {
	c := next.member.client()
	c.subject = next.member.device
	_ = c.record(c.misuse(what, action{call: next}, format, args...))
}
