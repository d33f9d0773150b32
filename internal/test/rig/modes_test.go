//go:build linux && cgo && !race

package rig

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// sign is a pattern that the output of a mode holds on a release and the later ones.
type sign struct{ since, pattern string }

// mode is a run of the program in testdata/modes, which itself checks every result and value.
type mode struct {
	name, since string
	gpus        int
	// algorithm is NCCL_ALGO, if that is set.
	algorithm string
	// signs show that NVIDIA's library took the mode's path. They are of its log, or of the messages of its refusals.
	signs []sign
}

var modes = []mode{
	{name: "premul", gpus: 2, signs: []sign{{pattern: `AllReduce: .* op \d{2,} `}}},
	{name: "premul", gpus: 1},
	{name: "registered", gpus: 1},
	{name: "registered", gpus: 2, signs: []sign{{"2.26", "register comm"}, {"2.26", "IPC reuse buffer"}, {"2.26", "IPC deregistered buffer"}}},
	{name: "registered", since: "2.32", gpus: 4, algorithm: "allreduce:nvls", signs: []sign{{pattern: "NVLS deregistered buffer"}}},
	{name: "window", since: "2.27", gpus: 2, signs: []sign{{pattern: `AllReduce \[Symmetric\]`}, {pattern: `AllGather \[Symmetric\]`}}},
	// The program registers nothing, so the registrations are the graphs'.
	{name: "captured", gpus: 2, signs: []sign{{"2.26", "IPC reuse buffer"}, {"2.26", "IPC deregistered buffer"}}},
	{name: "graph-left-alive", gpus: 2},
	{name: "host-memory", gpus: 2, signs: []sign{{"2.32", "Skipping registration .* CPU memory"}}},
	{name: "shared-split", gpus: 2, signs: []sign{{pattern: "ncclCommSplit .* Init COMPLETE"}, {pattern: " 2 coll channels"}}},
	{name: "shrink", since: "2.27", gpus: 3, signs: []sign{{pattern: "ncclCommShrink .* nranks 2 .* Init COMPLETE"}}},
	{name: "two-in-a-process", gpus: 3, signs: []sign{{pattern: `1\[1\] -> 2\[2\] via P2P/direct pointer`}, {pattern: `0\[0\] -> 1\[1\] via P2P/(IPC|CUMEM)`}}},
	{name: "streams", gpus: 2, signs: []sign{{pattern: `AllReduce: .* stream \(nil\)`}, {pattern: `AllReduce: .* stream 0x2\n`}}},
	{name: "transfers", gpus: 3, signs: []sign{{pattern: `Recv: .* recvbuff \(nil\) count 0 `}}},
	{name: "refused", gpus: 2, signs: []sign{
		{pattern: "refused: Data type supplied to user-created ncclRedOp_t"},
		{pattern: "refused: ncclRedOpDestroy : operator unknown"},
		{pattern: "refused: Deregister: Could not find handle"},
		{pattern: "refused: Streams given to a communicator .* all captured"},
	}},
}

func compileModes(t *testing.T, release string) string {
	library := Library(t, release)
	files, err := filepath.Glob("testdata/modes/*.c")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	link := []string{library, "-Wl,--disable-new-dtags,-rpath," + filepath.Dir(library), "-L" + dropInFolder(t), "-l:libcudart.so.12"}
	return testenv.Compile(t, "modes", slices.Concat(testenv.VendorHeaders(t, release), files, link)...)
}

// run returns the program's output, followed by NCCL's log of each process.
func (m mode) run(t *testing.T, program string) string {
	// NCCL registers a buffer with its peers only for a call that is large enough.
	const count = 1 << 18
	g, folder := NewWithT(t), t.TempDir()
	env := []string{"NCCL_DEBUG=INFO", "NCCL_DEBUG_SUBSYS=INIT,COLL,REG,NVLS,TUNING", "NCCL_DEBUG_FILE=" + filepath.Join(folder, "%p")}
	if m.algorithm != "" {
		env = append(env, "NCCL_ALGO="+m.algorithm)
	}
	texts := []string{mustRun(t, m.gpus, env, program, m.name, strconv.Itoa(count))}
	logs, err := os.ReadDir(folder)
	g.Expect(err).NotTo(HaveOccurred())
	for _, log := range logs {
		text, err := os.ReadFile(filepath.Join(folder, log.Name()))
		g.Expect(err).NotTo(HaveOccurred())
		texts = append(texts, string(text))
	}
	return strings.Join(texts, "\n")
}

func (m mode) check(t *testing.T, program, release string) {
	output := m.run(t, program)
	for _, s := range m.signs {
		if release >= s.since && !regexp.MustCompile(s.pattern).MatchString(output) {
			t.Errorf("nothing in the program's output or NCCL's log matches %q", s.pattern)
		}
	}
	// Each communicator that shares nothing starts a proxy, which 2.22 does not log.
	if m.name == "shared-split" && release >= "2.26" {
		NewWithT(t).Expect(strings.Count(output, "[Proxy Service] Device")).To(Equal(m.gpus), "the proxies that NCCL started")
	}
}

func TestRealNCCLTakesThePathOfEachMode(t *testing.T) {
	for _, release := range releases() {
		t.Run(release, func(t *testing.T) {
			program := compileModes(t, release)
			for _, m := range modes {
				if release >= m.since {
					t.Run(m.name+"-"+strconv.Itoa(m.gpus), func(t *testing.T) { m.check(t, program, release) })
				}
			}
		})
	}
}
