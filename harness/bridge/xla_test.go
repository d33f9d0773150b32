package bridge

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

func jaxPython(t *testing.T) string { return testenv.Component(t, "jax/bin/python") }

// onXLA keeps JAX to the CPU, and puts testdata/xla_faults before its compiler. More variables may follow.
func onXLA(more ...string) []string {
	folder := filepath.Join(testenv.Root(), "harness/bridge/testdata/xla_faults")
	return append([]string{"JAX_PLATFORMS=cpu", "PYTHONPATH=" + folder, "PYTHONDONTWRITEBYTECODE=1"}, more...)
}

// compiledBy makes a run on XLA, and returns the input of each program that any rank has compiled.
func compiledBy(t *testing.T, python, args string, want OmegaMatcher) []string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "compilations")
	suiteRun{args: "--backends xla " + args, env: onXLA("COMPILATIONS=" + file), want: want}.expect(t, python)
	lines, err := os.ReadFile(file)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return strings.Split(strings.TrimSpace(string(lines)), "\n")
}

func TestTheSuitesPassOnXLAWithFewCompilations(t *testing.T) {
	python := jaxPython(t)
	t.Parallel()
	const (
		ranks       = 3
		mostPerRank = 600
		areas       = "area:ops||area:lifecycle||area:groups||area:collectives||area:sequences||area:exchanges"
	)
	compiled := compiledBy(t, python, fmt.Sprint("--ranks ", ranks, " --label-filter ", areas), testenv.Ends(0,
		`xla: [5-9]\d passed, 0 failed, \d+ unsupported \(XLA in JAX \S+ CPU\)`, `no real GPU was tested`,
		`passed: on xla with 3 ranks collectives: all-reduce is right`, `passed: on xla with 3 ranks lifecycle: split`,
		`emulated: .*scatter, by its all-to-all`, `blocks padded to a few sizes`, `reductions of float16 and fp8 are unsupported`))
	t.Logf("%d compilations on each rank", len(compiled)/ranks)
	NewWithT(t).Expect(len(compiled) / ranks).To(BeNumerically("<=", mostPerRank))
}

func TestXLAGetsExactShapesAtLevelFullAndWhenTimed(t *testing.T) {
	python := jaxPython(t)
	t.Parallel()
	g := NewWithT(t)
	unpadded := And(testenv.Ends(0), HaveField("Output", Not(ContainSubstring("padded"))))
	compiled := compiledBy(t, python, "--ranks 2 --level full --focus ops:.reduce.sum|ops:.gather.concatenates", unpadded)
	g.Expect(compiled).To(ContainElement("%input: tensor<15xf32>"))
	compiled = compiledBy(t, python, "--ranks 2 --focus bandwidth:.all-gather --label-filter area:bandwidth --bench-maxbytes 1K --bench-iters 2", unpadded)
	g.Expect(compiled).To(ContainElement("%input: tensor<128xf32>"))
}

// expectCalls makes only those calls on two ranks of XLA.
func expectCalls(t *testing.T, calls, level, fault string, want OmegaMatcher) {
	t.Helper()
	suiteRun{
		args: "--backends xla --ranks 2 --no-blame --focus all-reduce.is.right --level " + level,
		env:  onXLA("PLANTED_FAULT="+fault, "ALLCHECK_CALLS="+calls),
		want: want,
	}.expect(t, jaxPython(t))
}

func TestAFaultInWhatXLARunsIsCaught(t *testing.T) {
	t.Parallel()
	const calls = "all-reduce sum int32 count=7; all-reduce max float32 count=7"
	expectCalls(t, calls, "quick", "", testenv.Ends(0, `xla: 1 passed`))
	expectCalls(t, calls, "quick", "min-for-max", testenv.Ends(1, `all-reduce\(max, float32 x 7\) on 2 ranks.*: 7 of 7 elements wrong`))

	// The padding does not hide XLA's last element. And a float16 sum that is wrong in a new way is not put down to the known defect.
	expectCalls(t, "all-reduce sum float16 count=1", "quick", "tail", testenv.Ends(1, `all-reduce\(sum, float16 x 1\) on 2 ranks.*: 1 of 1 elements wrong`))
}

func TestXLAMovesTheBitsOfNarrowFloats(t *testing.T) {
	t.Parallel()
	const calls = "all-gather bfloat16 count=4099; all-to-all float8_e5m2 count=4099; send float8_e4m3 count=4099 root=1; gather float16 count=4099"
	expectCalls(t, calls, "full", "", testenv.Ends(0, `xla: 1 passed`))
}

func TestXLAOnOneRankAndWithSeveralDevicesInAProcess(t *testing.T) {
	python := jaxPython(t)
	t.Parallel()
	suiteRun{
		args: "--backends xla --ranks 1,2 --focus ops:|round.a.ring|split",
		env:  onXLA("JAX_NUM_CPU_DEVICES=2"),
		want: testenv.Ends(0, `xla: 2\d passed, 0 failed`),
	}.expect(t, python)
}

func TestWhatKeepsXLAFromStartingIsNamed(t *testing.T) {
	python := jaxPython(t)
	oldJAX := t.TempDir()
	source := []byte(`__version__ = "0.4.38"; __version_info__ = (0, 4, 38)`)
	NewWithT(t).Expect(os.WriteFile(filepath.Join(oldJAX, "jax.py"), source, 0o600)).To(Succeed())
	for name, variable := range map[string]string{
		"jax-too-old":        "PYTHONPATH=" + oldJAX,
		"jax-lacks-platform": "JAX_PLATFORMS=cuda",
	} {
		t.Run(name, func(t *testing.T) {
			setenv(t, onXLA(variable))
			_, err := XLA().Open(t.Context(), onlyRank("xla", python))
			expectFailure(t, name, err, ccl.ErrUnavailable)
		})
	}

	// This also shows that the interface reaches XLA's Gloo.
	setenv(t, onXLA("GLOO_SOCKET_IFNAME=absent0"))
	_, err := XLA().Open(t.Context(), onlyRank("xla", python))
	NewWithT(t).Expect(err).To(And(MatchError(ccl.ErrUnavailable), MatchError(ContainSubstring("absent0"))))
}

func TestXLAKeepsToLoopbackAndPassesOverProxies(t *testing.T) {
	g := NewWithT(t)
	pidFile := filepath.Join(t.TempDir(), "pids")
	python := fakePython(t, fmt.Sprintf(`echo $$ >>%q; exec %q "$@"`, pidFile, jaxPython(t)))
	var proxied atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		proxied.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	setenv(t, onXLA("grpc_proxy="+proxy.URL, "no_proxy="))

	expectTransfer(t, openJob(t, XLA(), onlyRank("xla", python), 2))
	g.Expect(proxied.Load()).To(BeZero())

	pids, err := os.ReadFile(pidFile)
	g.Expect(err).NotTo(HaveOccurred())
	var addresses []net.IP
	for pid := range strings.FieldsSeq(string(pids)) {
		addresses = append(addresses, listeningAddresses(t, pid)...)
	}
	g.Expect(len(addresses)).To(BeNumerically(">=", 3), "the coordinator, and each rank's Gloo")
	g.Expect(addresses).To(HaveEach(Satisfy(net.IPv4(127, 0, 0, 1).Equal)))
}
