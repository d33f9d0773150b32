//go:build linux && cgo && !race

package rig

import (
	"fmt"
	"math"
	"slices"
)

func (g *generator) query(comm int) {
	function := pick(g, queries...)
	valid := fmt.Sprint("comm=", comm)
	g.add("%s %s", function, pick(g, "comm=null", valid+" answer=null", valid, valid))
}

// below returns a number from 0 up to the limit, or now and then one outside that range.
func (g *generator) below(limit int) int {
	if g.oneIn(25) {
		return pick(g, -1, limit, limit+100, math.MinInt32, math.MaxInt32)
	}
	return g.IntN(limit)
}

func (g *generator) count() int { return pick(g, 0, 1, 3, 64) }

func (g *generator) collective(comm int) {
	function, count, size := pick(g, collectives...), g.count(), g.comms[comm].size
	line := fmt.Sprintf("%s comm=%d count=%d type=%d", g.perhapsConfigured(function), comm, count, g.below(dtypeCount))
	if slices.Contains(reductions, function) {
		line += fmt.Sprint(" op=", g.below(opCount))
	}
	if slices.Contains(rooted, function) {
		line += fmt.Sprint(" root=", g.below(size))
	}
	// A buffer may be NULL where the call does not use it.
	switch {
	case g.oneIn(2):
	case count == 0:
		line += " send=null recv=null"
	case function == "ncclBroadcast" || function == "ncclScatter":
		line += " send=root-only"
	case function == "ncclReduce" || function == "ncclGather":
		line += " recv=root-only"
	}
	if count > 0 && size > 1 {
		g.addLaunch(comm, "%s", line)
	} else {
		g.add("%s", line)
	}
}

// loneTransfer makes a send or a recv that no rank answers. Only on one rank can its peer be valid, since NCCL would wait for any other.
func (g *generator) loneTransfer(comm int) {
	size := g.comms[comm].size
	peer := pick(g, -1, size)
	if size == 1 && g.oneIn(2) {
		peer = 0
	}
	// Those of one communicator all go the same way. Otherwise two in a group could answer each other with different sizes,
	// which only the mock refuses.
	function := []string{"ncclSend", "ncclRecv"}[comm%2]
	g.addLaunch(comm, "%s comm=%d count=%d peer=%d", function, comm, g.count(), peer)
}

func (g *generator) exchange(comm int) {
	arguments := fmt.Sprintf("comm=%d count=%d type=%d", comm, g.count(), g.below(dtypeCount))
	g.add("ncclSend %s peer=next", arguments)
	g.add("ncclRecv %s peer=previous", arguments)
}

// group makes a group of calls on the communicator and on others of its kind. It may be empty, and may hold other groups.
func (g *generator) group(first int) {
	g.add(groupStart)
	for range g.IntN(5) {
		comm := g.IntN(comms)
		if g.comms[comm].size == 0 || g.comms[comm].blocking != g.comms[first].blocking {
			comm = first
		}
		switch roll := g.IntN(100); {
		case roll < 50:
			g.collective(comm)
		case roll < 75:
			g.exchange(comm)
		case roll < 85:
			g.group(comm)
		case roll < 92:
			g.query(comm)
		case roll < 96:
			g.loneTransfer(comm)
		default:
			g.add(failingCall)
		}
	}
	g.add(groupEnd)
}

// perhapsConfigured returns the start of a line that calls the collective, now and then with a config, which may be bad.
func (g *generator) perhapsConfigured(function string) string {
	if function == "ncclBcast" || !g.oneIn(5) {
		return function
	}
	return function + "Config " + pick(g, "config=null", "maxCTAs=2", "CTAPolicy=1", "algSelection=ring", "magic=0", "CTAPolicy=4")
}

// preMulSum makes an op, uses it, and destroys it, perhaps twice.
func (g *generator) preMulSum(comm int) {
	const ncclFloat = 7
	g.add("ncclRedOpCreatePreMulSum comm=%d type=%d %s", comm, ncclFloat, pick(g, "", "scalar=device"))
	g.addLaunch(comm, "%s comm=%d op=made type=%d", pick(g, reductions...), comm, pick(g, ncclFloat, ncclFloat, ncclFloat, 0))
	for range pick(g, 1, 1, 2) {
		g.add("ncclRedOpDestroy comm=%d op=made", comm)
	}
}

// register uses memory while that is registered, or in a window.
func (g *generator) register(comm int) {
	kind := pick(g, "", "Window")
	g.add("ncclComm%sRegister comm=%d buffer=pool", kind, comm)
	g.addLaunch(comm, "ncclAllReduce comm=%d send=pool recv=pool", comm)
	g.add("ncclComm%sDeregister comm=%d", kind, comm)
}

// suspend also resumes, perhaps twice.
func (g *generator) suspend(comm int) {
	g.addLaunch(comm, "ncclCommSuspend comm=%d", comm)
	g.query(comm)
	for range pick(g, 1, 1, 1, 2) {
		g.addLaunch(comm, "ncclCommResume comm=%d", comm)
	}
}

func (g *generator) revoke(comm int) {
	for range pick(g, 1, 1, 2) {
		g.addLaunch(comm, "ncclCommRevoke comm=%d", comm)
	}
	g.query(comm)
}
