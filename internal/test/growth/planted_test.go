package growth

import (
	"fmt"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ops"
)

// planted are bodies that grow too fast, with the count that must show it. Each is also run in groups, as its correct twin.
var planted = []struct {
	text  string
	body  func(*harness.Rank)
	shows string
}{
	{"a barrier for every pair", barrierForEveryPair, "calls"},
	{"a gather for every rank", gatherForEveryRank, "bytes"},
	{"a table of every pair", tableOfEveryPair, "memory"},
	{"an all-to-all", allToAll, "peers"},
	{"a read of every rank's key", readEveryKey, "traffic"},
}

const twinSuffix = ", in groups"

func declarePlanted(w *harness.World) {
	for _, p := range planted {
		ginkgo.It(p.text, ginkgo.Label("planted"), w.OnRanks(p.body))
		ginkgo.It(p.text+twinSuffix, ginkgo.Label("planted"), w.OnRanks(func(r *harness.Rank) {
			r.InGroups(maxPeers, func() { p.body(r) })
		}))
	}
}

func barrierForEveryPair(r *harness.Rank) {
	r.CheckOps(false)
	for range r.Size() * (r.Size() - 1) / 2 {
		Expect(ops.Barrier(r)).To(Succeed())
	}
}

func gatherForEveryRank(r *harness.Rank) {
	r.CheckOps(false)
	own := r.Tensor(make([]int, 64))
	for range r.Size() {
		Expect(ops.Gather(r, own)).Error().NotTo(HaveOccurred())
	}
}

// table is kept, so that it is on the heap.
var table []byte

func tableOfEveryPair(r *harness.Rank) {
	const entryBytes = 64 << 10
	table = make([]byte, r.Size()*r.Size()*entryBytes)
	Expect(table).NotTo(BeEmpty())
}

func allToAll(r *harness.Rank) {
	Expect(ops.AllToAll(r, r.Tensor(make([]int, r.Size())))).Error().NotTo(HaveOccurred())
}

func readEveryKey(r *harness.Rank) {
	keys := make([]string, r.Size())
	for rank := range keys {
		keys[rank] = fmt.Sprint("address ", rank)
	}
	Expect(r.Store().Set(r.Context(), keys[r.ID()], make([]byte, 128))).To(Succeed())
	Expect(r.Store().Get(r.Context(), keys...)).To(HaveLen(r.Size()))
}
