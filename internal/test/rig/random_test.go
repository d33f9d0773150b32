//go:build linux && cgo && !race

package rig

import (
	"fmt"
	"math/rand/v2"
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
	g.add("ncclMemAlloc")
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
	case roll < 30:
		g.collective(comm)
	case roll < 34:
		g.preMulSum(comm)
	case roll < 37:
		g.register(comm)
	case roll < 40:
		g.suspend(comm)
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

// end destroys or aborts the communicator, perhaps after a revoke, and a finalize or two.
func (g *generator) end(comm int) {
	if g.oneIn(5) {
		g.revoke(comm)
	}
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
