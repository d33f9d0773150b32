//go:build linux && cgo && !race

package rig

import (
	"fmt"
	"math"
	"slices"
)

// everyDTypeAndOp also has the numbers on either side of the valid ones.
func everyDTypeAndOp(ranks int) script {
	s := written(fmt.Sprint("every dtype and op, ranks=", ranks), ranks, initBlocking)
	for dtype := -1; dtype <= dtypeCount; dtype++ {
		for _, collective := range collectives {
			if !slices.Contains(reductions, collective) {
				s.add("%s type=%d", collective, dtype)
				continue
			}
			for op := -1; op <= opCount; op++ {
				s.add("%s type=%d op=%d", collective, dtype, op)
			}
		}
		s.add(groupStart)
		s.add("ncclSend peer=next type=%d", dtype)
		s.add("ncclRecv peer=previous type=%d", dtype)
		s.add(groupEnd)
	}
	s.add("ncclCommDestroy")
	return s
}

var configFields = []string{
	"blocking", "cgaClusterSize", "minCTAs", "maxCTAs", "splitShare", "trafficClass", "collnetEnable", "CTAPolicy", "shrinkShare", "nvlsCTAs",
	"nChannelsPerNetPeer", "nvlinkCentricSched", "graphUsageMode", "numRmaCtx", "maxP2pPeers", "graphStreamOrdering", "launchOrderImplicit",
	"numRmaSig", "rmaEagerInit", "hostCftMode", "nvlsHostMode",
}

func everyConfigValue() script {
	configs := []string{
		"magic=0", "size=0", "size=16 blocking=7", "size=20 blocking=7", "size=4096", "minCTAs=4 maxCTAs=4", "minCTAs=5 maxCTAs=4",
		"nChannelsPerNetPeer=64", fmt.Sprint("nvlsHostMode=", math.MaxInt32),
	}
	for _, field := range configFields {
		for _, value := range []int{-1, 0, 1, 2, 3, 4, 65} {
			configs = append(configs, fmt.Sprintf("%s=%d", field, value))
		}
	}

	s := script{name: "every field of a config", ranks: 1}
	for _, config := range configs {
		s.addLaunch(0, "ncclCommInitRankConfig config=given %s", config)
		s.add("ncclCommAbort")
	}
	return s
}

// everyConfigVersion gives each field a bad value, which NCCL ignores if the config is too old to have the field.
// The inits are in a group that fails, which saves forming the communicators.
func everyConfigVersion() script {
	s := written("every version of a config", 1, groupStart, failingCall)
	for _, field := range configFields {
		for _, release := range []int{21400, 21700, 22700, 22800, 22900, 23000, 23005, 23100, 23200} {
			s.add("ncclCommInitRankConfig config=given %s=-1 version=%d", field, release-1)
			s.add("ncclCommInitRankConfig config=given %s=-1 version=%d", field, release)
		}
	}
	s.add(groupEnd)
	return s
}

// specialCases are those that a random script cannot hold, since some ranks or communicators are left waiting or half made.
var specialCases = []script{
	written("calls while an init waits for a rank that never comes", 1,
		"ncclCommInitRankConfig config=given blocking=0 ranks=2 wait=no", "ncclCommCount wait=no", "ncclCommSplit into=1 wait=no",
		"ncclCommDestroy wait=no", groupEnd+" wait=no", groupEnd+" wait=no", "ncclAllReduce wait=no", "ncclCommFinalize wait=no", "ncclCommAbort"),
	written("inits of both kinds in a group", 2,
		groupStart, initNonBlocking, "ncclCommInitRankConfig into=1", groupEnd, "ncclCommCount", "ncclCommAbort",
		groupStart, initBlocking, "ncclCommInitRankConfig into=1 config=given blocking=0", groupEnd, "ncclAllReduce", "ncclCommDestroy"),
	written("a finalize and a split of both kinds in a group", 1,
		initNonBlocking, initBlocking+" into=1", groupStart, "ncclCommSplit comm=1 into=2", "ncclCommFinalize", groupEnd,
		"ncclCommAbort", "ncclCommDestroy comm=1"),
	written("a finalize in a group that fails", 1,
		initNonBlocking, groupStart, "ncclCommFinalize", failingCall, groupEnd, "ncclCommFinalize", "ncclCommAbort"),
	written("a split that leaves ranks out", 3,
		initNonBlocking, "ncclCommSplit into=1 only=1", "ncclCommCount comm=1", "ncclAllReduce comm=1", "ncclCommDestroy comm=1",
		"ncclCommSplit into=1 parts=2 order=-1", "ncclCommUserRank comm=1", "ncclCommCount comm=1", "ncclCommDestroy comm=1", "ncclCommDestroy"),
	written("ncclCommInitAll", 1,
		"ncclCommInitAll into=null", "ncclCommInitAll ranks=-1", "ncclCommInitAll device=-1", "ncclCommInitAll device=99",
		"ncclCommInitAll ranks=2 device=0", "ncclCommInitAll ranks=2", "ncclCommCuDevice comm=1",
		"ncclCommUserRank comm=1", groupStart, "ncclCommDestroy", "ncclCommDestroy comm=1", groupEnd),
}
