//go:build linux && cgo && !race

package rig

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// generator writes a random script. It predicts no result. It knows only enough to avoid what would hang or crash NCCL:
// every rank does the same on communicators of equal size, and a group holds communicators of one kind.
type generator struct {
	script
	*rand.Rand
	// comms say what each communicator is, if the call that made it succeeded.
	comms [comms]plannedComm
}

type plannedComm struct {
	// size is 0 if the communicator is certainly NULL.
	size     int
	blocking bool
	// connected is set once every rank has sent to every other.
	connected bool
}

func randomScript(seed uint64, ranks int) script {
	const length = 150
	g := generator{
		script: script{name: fmt.Sprintf("seed=%d,ranks=%d", seed, ranks), ranks: ranks},
		Rand:   rand.New(rand.NewPCG(seed, uint64(ranks))),
	}
	for len(g.steps) < length {
		g.act(g.IntN(comms))
	}
	for comm := range comms {
		g.end(comm)
	}
	return g.script
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// act adds one random thing that can be done with the communicator.
func (g *generator) act(comm int) {
	if g.comms[comm].size == 0 {
		g.create(comm)
		return
	}
	switch roll := g.IntN(100); {
	case roll < 40:
		g.collective(comm)
	case roll < 70:
		g.connectAll()
		g.group(comm)
	case roll < 75:
		g.loneTransfer(comm)
	case roll < 85:
		g.query(comm)
	case roll < 88:
		g.add(groupEnd)
	default:
		g.end(comm)
	}
}

// connectAll comes before a group, since NCCL never connects to a peer whose first transfer was in a group that failed.
func (g *generator) connectAll() {
	for number := range g.comms {
		comm := &g.comms[number]
		if comm.size > 1 && !comm.connected {
			g.addLaunch(number, "ncclAlltoAll comm=%d", number)
			comm.connected = true
		}
	}
}

// create makes the communicator by an init or a split, which may be in a group.
func (g *generator) create(comm int) {
	parent := g.IntN(comms)
	isSplit := g.comms[parent].size > 0
	inGroup := g.oneIn(4)
	if inGroup {
		g.connectAll()
		g.add(groupStart)
	}
	if isSplit {
		g.split(parent, comm, inGroup)
	} else {
		g.init(comm)
	}
	if !inGroup {
		return
	}
	if isSplit && g.oneIn(2) {
		g.collective(parent)
	}
	g.add(groupEnd)
}

// config returns the arguments for a valid config or for none, and whether the communicator then blocks.
func (g *generator) config(blockingWithNone bool) (arguments string, blocking bool) {
	switch g.IntN(7) {
	case 0:
		return "config=given " + pick(g, "", "blocking=1", "maxCTAs=2"), true
	case 1, 2, 3:
		return "config=given blocking=0", false
	default:
		return "", blockingWithNone
	}
}

func (g *generator) badConfig() string {
	return "config=given " + pick(g, "magic=1", "blocking=2", "minCTAs=0", "maxCTAs=-3", "splitShare=2", "cgaClusterSize=-1")
}

func (g *generator) init(comm int) {
	if g.oneIn(8) {
		g.add("ncclCommInitRankConfig into=%d %s", comm, g.badConfig())
		return
	}
	if g.oneIn(6) {
		function := pick(g, "ncclCommInitRank", "ncclCommInitRankConfig")
		badRank := pick(g, "ranks=0", "ranks=-1", "rank=-1", "rank=8")
		g.add("%s %s", function, pick(g, "into=null", fmt.Sprintf("into=%d %s", comm, badRank)))
		return
	}
	config, blocking := g.config(true)
	if config == "" && g.oneIn(2) {
		g.add("ncclCommInitRank into=%d", comm)
	} else {
		g.addLaunch(comm, "ncclCommInitRankConfig into=%d %s", comm, config)
	}
	g.comms[comm] = plannedComm{size: g.ranks, blocking: blocking}
}

func (g *generator) split(parent, comm int, inGroup bool) {
	config, blocking := g.config(g.comms[parent].blocking)
	if g.oneIn(5) {
		noChild := pick(g, "into=null", fmt.Sprintf("into=%d color=-1", comm))
		g.add("ncclCommSplit comm=%d %s %s", parent, noChild, pick(g, config, g.badConfig()))
		return
	}
	// A split with a bad config leaves the parent pointing at freed memory, until the good one that follows.
	if !inGroup && g.oneIn(5) {
		g.add("ncclCommSplit comm=%d into=%d %s", parent, comm, g.badConfig())
	}
	size, parts := g.comms[parent].size, 1
	if tried := 1 + g.IntN(size); size == g.ranks && size%tried == 0 {
		parts = tried
	}
	g.add("ncclCommSplit comm=%d into=%d parts=%d order=%d %s", parent, comm, parts, pick(g, 1, 0, -1), config)
	g.comms[comm] = plannedComm{size: size / parts, blocking: blocking}
}

// end destroys or aborts the communicator, perhaps after a finalize or two.
func (g *generator) end(comm int) {
	for range pick(g, 0, 0, 1, 1, 2) {
		g.addLaunch(comm, "ncclCommFinalize comm=%d", comm)
		if g.oneIn(3) {
			g.query(comm)
		}
	}
	if !g.oneIn(3) {
		g.add("ncclCommDestroy comm=%d", comm)
		// A destroy that fails leaves a group open.
		g.add(groupEnd)
	}
	g.add("ncclCommAbort comm=%d", comm)
	g.comms[comm] = plannedComm{}
}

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
	line := fmt.Sprintf("%s comm=%d count=%d type=%d", function, comm, count, g.below(dtypeCount))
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
