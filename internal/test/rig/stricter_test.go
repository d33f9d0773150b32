//go:build linux && cgo && !race

package rig

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

const (
	allocate       = "ncclMemAlloc"
	registerWindow = "ncclCommWindowRegister buffer=pool"
	sumInPool      = "ncclAllReduce send=pool recv=pool"
)

// stricterScripts has a script for each row of the table in docs/rig.md. The last call is the one that only the mock refuses.
var stricterScripts = []script{
	written("a NULL buffer that the call uses", 2, initBlocking, "ncclAllReduce send=null"),
	written("a buffer in pageable host memory", 2, initBlocking, "ncclAllReduce recv=host"),
	written("a buffer that is too short", 2, initBlocking, "ncclAllReduce recv=short"),
	written("buffers that overlap, and not in the in-place form", 2, initBlocking, "ncclAllReduce count=8 recv=overlapping"),
	written("calls of one group that write the same bytes", 2, initBlocking, groupStart, "ncclAllReduce recv=shared", "ncclAllReduce recv=shared", groupEnd),
	written("ranks that disagree on a collective", 2, initBlocking, "ncclAllReduce count=rank"),
	written("a send and a recv of different sizes", 2, initBlocking, groupStart, "ncclSend peer=next count=2", "ncclRecv peer=previous", groupEnd),
	written("a send to oneself and a recv of different sizes", 1, initBlocking, groupStart, "ncclSend count=2", "ncclRecv", groupEnd),
	written("a call after a finalize", 1, initBlocking, "ncclCommFinalize", "ncclAllReduce"),
	written("a negative color other than `NCCL_SPLIT_NOCOLOR`", 1, initBlocking, "ncclCommSplit into=1 color=-2"),
	written("calls on blocking and non-blocking communicators in one group", 2,
		initNonBlocking, initBlocking+" into=1", groupStart, "ncclAllReduce", "ncclAllReduce comm=1"),
	written("a query of a communicator whose init was in a group that failed", 1, groupStart, initBlocking, failingCall, groupEnd, "ncclCommCount"),
	written("a second split of one communicator in a group", 1, initBlocking, groupStart, "ncclCommSplit into=1", "ncclCommSplit into=2"),
	written("a PreMulSum of no known dtype, with its scalar on the GPU", 1, initBlocking, "ncclRedOpCreatePreMulSum scalar=device type=12"),
	written("a registration that runs past its allocation", 1, initBlocking, "ncclCommRegister buffer=short size=2"),
	written("a wait for a negative number of signal descriptors", 1, initBlocking, allocate, registerWindow, "ncclWaitSignal count=-1"),
	written("a second `ncclCommGetUniqueId` before the grow", 1, initBlocking, "ncclCommGetUniqueId", "ncclCommGetUniqueId"),
	written("a call on a suspended communicator", 2, initBlocking, "ncclAllReduce", "ncclCommSuspend", "ncclAllReduce"),
	written("an init and calls in one group", 1, initBlocking, groupStart, initBlocking+" into=1", "ncclSend", "ncclRecv", groupEnd),
	written("groups that take two communicators in opposite orders", 2,
		initBlocking, initBlocking+" into=1", groupStart, "ncclAllReduce on=0", "ncclAllReduce comm=1", "ncclAllReduce on=1", groupEnd),
	written("ranks that differ in a call's config", 2, initBlocking, "ncclAllReduceConfig maxCTAs=rank"),
	written("calls of one group that differ in `cgaClusterSize`", 2,
		initBlocking, groupStart, "ncclAllReduceConfig cgaClusterSize=1", "ncclAllReduceConfig cgaClusterSize=2", groupEnd),
	written("a PreMulSum on one rank and a sum on another", 2,
		initBlocking, "ncclRedOpCreatePreMulSum", groupStart, "ncclAllReduce op=made on=0", "ncclAllReduce on=1", groupEnd),
	written("a buffer that only some ranks have registered", 2, initBlocking, allocate, "ncclCommRegister buffer=pool on=0", sumInPool),
	written("a deregistration while a call uses the buffer", 2,
		initBlocking, allocate, "ncclCommRegister buffer=pool", sumInPool+" wait=no", "ncclCommDeregister"),
	written("a window that is symmetric on only some ranks", 2, initBlocking, allocate, registerWindow+" flags=rank"),
	written("ranks at different offsets of a symmetric window", 2, initBlocking, allocate, registerWindow, sumInPool+" offset=rank times=16"),
	written("a buffer that runs past its symmetric window", 2, initBlocking, allocate, registerWindow+" size=4100", sumInPool+" count=2"),
	written("a put that runs past the peer's window", 2, initBlocking, allocate, registerWindow, "ncclPutSignal send=pool peer=next at=2097148 count=2"),
}

// stricterTable returns the mock's error for each mistake in the table of docs/rig.md.
func stricterTable(t *testing.T) map[string]string {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs/rig.md"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	_, section, _ := strings.Cut(string(page), "\n## Where the mock is stricter\n")
	section, _, _ = strings.Cut(section, "\n## ")
	table := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| (.+?) \\| `(\\w+)` \\| .+ \\|$").FindAllStringSubmatch(section, -1) {
		table[row[1]] = row[2]
	}
	return table
}

func TestTheMockIsStricterJustAsTheTableSays(t *testing.T) {
	r := newReplayer(t)
	met := map[string]string{}
	for _, s := range stricterScripts {
		d := firstDifference(s, r.onNCCL(t, s), r.onDropIn(t, s))
		switch {
		case d == nil:
			t.Errorf("%s: the drop-in is no stricter than NCCL", s.name)
		case d.step != len(s.steps)-1 || d.nccl.failure() != success:
			t.Error(d)
		default:
			met[s.name] = d.dropIn.failure().String()
		}
	}
	NewWithT(t).Expect(met).To(Equal(stricterTable(t)))
}
