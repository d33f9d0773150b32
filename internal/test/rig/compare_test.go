//go:build linux && cgo && !race

package rig

import (
	"fmt"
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

// claimedRelease is the release that the drop-in claims to be, and so is compared with.
const claimedRelease = "2.32"

// code is an ncclResult_t, or absent.
type code int

const (
	absent     code = -1
	success    code = 0
	inProgress code = 7
)

func (c code) String() string {
	names := []string{
		"ncclSuccess", "ncclUnhandledCudaError", "ncclSystemError", "ncclInternalError", "ncclInvalidArgument", "ncclInvalidUsage",
		"ncclRemoteError", "ncclInProgress",
	}
	switch {
	case c == absent:
		return "-"
	case c < 0 || int(c) >= len(names):
		return strconv.Itoa(int(c))
	default:
		return names[c]
	}
}

// outcome is what one rank saw of one call.
type outcome struct {
	result code
	// answer is what a query stored, and sync is CUDA's result for the stream.
	answer, sync int
	states       [comms]code
}

func (o outcome) String() string {
	return fmt.Sprintf("%s, answer %d, sync %d, async states %v", o.result, o.answer, o.sync, o.states)
}

// failure returns the result if that is an error, else the first async state that is one, else success.
func (o outcome) failure() code {
	for _, c := range append([]code{o.result}, o.states[:]...) {
		if c != absent && c != success && c != inProgress {
			return c
		}
	}
	return success
}

// transcript has the outcomes of a script, by step and then by rank.
type transcript [][]outcome

// replayer runs scripts with the program in testdata/replay.
type replayer struct{ program, rig, nccl string }

func newReplayer(t *testing.T) replayer {
	rig := Library(t, claimedRelease)
	files, err := filepath.Glob("testdata/replay/*.c")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	flags := slices.Concat(testenv.VendorHeaders(t, claimedRelease), files, []string{"-L" + dropInFolder(t), "-l:libcudart.so.12", "-ldl"})
	return replayer{
		program: testenv.Compile(t, "replay", flags...),
		rig:     rig,
		nccl:    testenv.Component(t, "nccl-"+claimedRelease+"/lib/"+fileName),
	}
}

func (r replayer) onNCCL(t *testing.T, s script) transcript { return r.run(t, s, r.nccl, r.rig) }

func (r replayer) onDropIn(t *testing.T, s script) transcript { return r.run(t, s, fileName) }

var outcomeLine = regexp.MustCompile(`(?m)^=> (-?\d+ ?)+$`)

func (r replayer) run(t *testing.T, s script, libraries ...string) transcript {
	t.Helper()
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "script")
	g.Expect(os.WriteFile(path, []byte(s.text()), 0o600)).To(Succeed())
	// The scripts are full of misuse, so what the mock finds is no measure of the run.
	output, _ := runOnMock(t, 4, nil, r.program, append([]string{strconv.Itoa(s.ranks), path}, libraries...)...)

	outcomes := make(transcript, len(s.steps))
	for i := range outcomes {
		outcomes[i] = make([]outcome, s.ranks)
	}
	lines := outcomeLine.FindAllString(output, -1)
	if len(lines) != len(s.steps)*s.ranks || !strings.Contains(output, "=> done") {
		stopped := min(len(lines)/s.ranks, len(s.steps)-1)
		otherOutput := strings.TrimSpace(outcomeLine.ReplaceAllString(output, ""))
		t.Fatalf("%s stopped in the last of these calls:\n%s%s", libraries[0], s.leadingTo(stopped), otherOutput)
	}
	for _, line := range lines {
		var (
			rank, step int
			o          outcome
		)
		_, err := fmt.Sscanf(line, "=> %d %d %d %d %d %d %d %d", &rank, &step, &o.result, &o.answer, &o.sync, &o.states[0], &o.states[1], &o.states[2])
		g.Expect(err).NotTo(HaveOccurred(), line)
		outcomes[step][rank] = o
	}
	return outcomes
}

// leadingTo lists the step and those just before it.
func (s script) leadingTo(last int) string {
	var text strings.Builder
	for i := max(0, last-25); i <= last; i++ {
		fmt.Fprintf(&text, "  %3d  %s\n", i, s.steps[i].line)
	}
	return text.String()
}

// difference is a call on which the two libraries disagree.
type difference struct {
	script       script
	step, rank   int
	nccl, dropIn outcome
}

func (d *difference) String() string {
	return fmt.Sprintf("%s: the drop-in differs from NCCL on rank %d, in the last of these calls:\n%sNCCL:        %s\nthe drop-in: %s",
		d.script.name, d.rank, d.script.leadingTo(d.step), d.nccl, d.dropIn)
}

func agree(s step, nccl, dropIn outcome) bool {
	// If NCCL's thread ends before the call returns, the call gives that thread's result. The drop-in always says "in progress".
	if s.launches && dropIn.result == inProgress && nccl.result == nccl.states[s.comm] {
		nccl.result = inProgress
	}
	return nccl == dropIn
}

// firstDifference returns nil if there is none.
func firstDifference(s script, nccl, dropIn transcript) *difference {
	for i, step := range s.steps {
		for rank := range s.ranks {
			if !agree(step, nccl[i][rank], dropIn[i][rank]) {
				return &difference{script: s, step: i, rank: rank, nccl: nccl[i][rank], dropIn: dropIn[i][rank]}
			}
		}
	}
	return nil
}

// expectAgreement runs each script as a subtest, and logs how often NCCL gave each result.
func expectAgreement(t *testing.T, scripts []script) {
	r := newReplayer(t)
	results := map[string]int{}
	for _, s := range scripts {
		t.Run(s.name, func(t *testing.T) {
			nccl := r.onNCCL(t, s)
			if d := firstDifference(s, nccl, r.onDropIn(t, s)); d != nil {
				t.Fatal(d)
			}
			for _, o := range slices.Concat(nccl...) {
				results[o.result.String()]++
			}
		})
	}
	t.Logf("calls compared, on all ranks, by NCCL's result: %v", results)
}

// randomScripts has as many seeds as TEST_RIG_SEEDS says, or a few.
func randomScripts(t *testing.T) []script {
	seeds := uint64(4)
	if given := os.Getenv("TEST_RIG_SEEDS"); given != "" {
		var err error
		seeds, err = strconv.ParseUint(given, 10, 64)
		NewWithT(t).Expect(err).NotTo(HaveOccurred(), "TEST_RIG_SEEDS")
	}
	var scripts []script
	for seed := range seeds {
		for _, ranks := range []int{1, 2, 4} {
			scripts = append(scripts, randomScript(seed+1, ranks))
		}
	}
	return scripts
}

func TestTheDropInAgreesWithNCCLOnRandomCalls(t *testing.T) { expectAgreement(t, randomScripts(t)) }

func TestTheDropInAgreesWithNCCLOnChosenCalls(t *testing.T) {
	expectAgreement(t, append([]script{everyDTypeAndOp(1), everyDTypeAndOp(2), everyConfigValue(), everyConfigVersion()}, specialCases...))
}

func TestTheDropInAgreesWithNCCLOnTheScriptsInFiles(t *testing.T) {
	expectAgreement(t, scriptsInFiles(t))
}

// The random scripts steer clear of this defect, so a release that mends it should end that too.
func TestNCCLLosesAPeerWhoseFirstTransferWasInAFailedGroup(t *testing.T) {
	const send, recv = "ncclSend peer=next", "ncclRecv peer=previous"
	g, r := NewWithT(t), newReplayer(t)
	s := written("a failed first transfer", 2, initBlocking, groupStart, send, recv, failingCall, groupEnd, groupStart, send, recv, groupEnd)
	d := firstDifference(s, r.onNCCL(t, s), r.onDropIn(t, s))
	g.Expect(d).NotTo(BeNil())
	g.Expect(fmt.Sprint(d.step, d.nccl.result, d.dropIn.result)).To(Equal("9 ncclInternalError ncclSuccess"))
}

// plant builds the drop-in's libnccl with one piece of a source file replaced, and returns its path.
func plant(t *testing.T, file, right, wrong string) string {
	g, folder := NewWithT(t), t.TempDir()
	g.Expect(os.CopyFS(folder, os.DirFS(filepath.Join(testenv.Root(), "mock/dropin/c")))).To(Succeed())
	source, err := os.ReadFile(filepath.Join(folder, file))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(strings.Count(string(source), right)).To(Equal(1), right)
	g.Expect(os.WriteFile(filepath.Join(folder, file), []byte(strings.Replace(string(source), right, wrong, 1)), 0o600)).To(Succeed())
	files, err := filepath.Glob(filepath.Join(folder, "nccl", "*.c"))
	g.Expect(err).NotTo(HaveOccurred())
	return testenv.Compile(t, "planted.so", append(files, "-O0", "-shared", "-fPIC", "-L"+dropInFolder(t), "-lallcheck-mock")...)
}

func TestTheComparisonCatchesAPlantedDifference(t *testing.T) {
	r := newReplayer(t)
	scripts := []script{randomScript(1, 1), randomScript(2, 1), randomScript(3, 1), randomScript(4, 1)}
	var onNCCL []transcript
	for _, s := range scripts {
		onNCCL = append(onNCCL, r.onNCCL(t, s))
	}
	for name, tc := range map[string]struct{ file, right, wrong string }{
		"a wrong result":         {"nccl/group.c", "group\");\n        return ncclInvalidUsage", "group\");\n        return ncclInvalidArgument"},
		"a wrong async state":    {"nccl/launch.c", "comm->error = result;", "comm->activity = IDLE;"},
		"a needless in progress": {"nccl/group_rules.h", "comm->size > 1)", "comm->size > 0)"},
	} {
		t.Run(name, func(t *testing.T) {
			planted := plant(t, tc.file, tc.right, tc.wrong)
			for i, s := range scripts {
				if d := firstDifference(s, onNCCL[i], r.run(t, s, planted)); d != nil {
					t.Log(d)
					return
				}
			}
			t.Error("no script showed the difference")
		})
	}
}
