//go:build linux

package dropin

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

func prefix(t testing.TB) string {
	folder, err := Libraries(t.Context())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return folder
}

// compile builds a program as on a machine with neither NCCL nor CUDA.
func compile(t testing.TB, source string, flags ...string) string {
	return testenv.Compile(t, "program", slices.Concat([]string{"-g", "-DALLCHECK_OWN_HEADERS", "-I" + prefix(t) + "/include", source},
		flags, []string{"-L" + prefix(t) + "/lib", "-lnccl", "-lcudart", "-lcuda"})...)
}

func linkedProgram(t *testing.T) string { return compile(t, "testdata/program.c") }

// run gives a program a minute, and the mock an hour unless the settings say otherwise.
func run(t testing.TB, given ccl.Settings, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, 5*time.Second
	settings := ccl.Settings{"mock.devices": "4", "timeout": "1h"}
	maps.Copy(settings, given)
	err := Run(ctx, settings, cmd)
	NewWithT(t).Expect(ctx.Err()).NotTo(HaveOccurred(), "%s hung: %v\n%s", cmd, err, &output)
	return output.String(), err
}

func TestALinkedProgramRunsHoweverItDrivesItsRanks(t *testing.T) {
	g, program := NewWithT(t), linkedProgram(t)
	for _, driver := range []string{"one", "threads", "processes"} {
		output, err := run(t, nil, program, driver)
		g.Expect(err).NotTo(HaveOccurred(), output)
		g.Expect(strings.Count(output, "is right")).To(Equal(3), driver)
	}
}

func TestAProgramsMistakesAreNamed(t *testing.T) {
	const site = `program\.c:\d+`
	program := linkedProgram(t)
	for mistake, tc := range map[string]struct{ driver, timeout, want string }{
		"count":         {"threads", "", `the count differs(?s:.*)rank 1 +all-reduce\(sum, int32 x 999\)  ` + site},
		"short":         {"one", "", `the recv buffer is too short: 3996 bytes, want 4000`},
		"host":          {"processes", "", `rank 1: all-reduce.* at ` + site + `: the send buffer is not device or pinned memory`},
		"no-sync":       {"processes", "", `rank 1: read at ` + site + `: all-reduce.* its stream has not been synced`},
		"too-soon":      {"one", "", `deadlock(?s:.*)waits for rank 1, which is blocked in a sync at ` + site},
		"exit":          {"processes", "", `rank 1 exited with calls pending`},
		"leak":          {"processes", "", `^rank 1 exited, and never released:\n  1 x buffer of 4000 bytes, created at ` + site + `$`},
		"destroy-twice": {"threads", "", `the communicator was already destroyed at ` + site},
		"same-gpu":      {"processes", "", `two ranks of a communicator use one GPU`},
		"idle":          {"processes", "1s", `waited for 1s: rank 1 never matched call 2 on group "world"`},
	} {
		t.Run(mistake, func(t *testing.T) {
			_, err := run(t, ccl.Settings{"timeout": cmp.Or(tc.timeout, "1h")}, program, tc.driver, mistake)
			NewWithT(t).Expect(err).To(And(MatchError(ccl.ErrMisuse), MatchError(MatchRegexp(tc.want))))
		})
	}
}

func TestTheHostCannotReadADevicePointer(t *testing.T) {
	cmd := exec.Command(linkedProgram(t), "one", "touch")
	_ = Run(t.Context(), ccl.Settings{"mock.devices": "4", "timeout": "1h"}, cmd)
	NewWithT(t).Expect(cmd.ProcessState.String()).To(ContainSubstring("segmentation fault"))
}

func TestTheLibrariesSayWhenTheyHaveNoHub(t *testing.T) {
	program := linkedProgram(t)
	folder, _ := Libraries(t.Context())
	NewWithT(t).Expect(testenv.Run(t, []string{"LD_LIBRARY_PATH=" + folder}, program, "one")).
		To(And(HaveField("Status", 9), HaveField("Output", ContainSubstring(`start the program with "allcheck mock`))))
}

func TestBuildingNeedsACompilerOnlyOnce(t *testing.T) {
	g, path := NewWithT(t), os.Getenv("PATH")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("CC", "")
	t.Setenv("PATH", "")
	g.Expect(Libraries(t.Context())).Error().To(And(MatchError(ccl.ErrUnavailable), MatchError(ContainSubstring("no C compiler: install gcc or clang"))))
	t.Setenv("PATH", path)
	folder, err := Libraries(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.Remove(filepath.Join(folder, hubClient.name))).To(Succeed())
	g.Expect(Libraries(t.Context())).To(Equal(folder), "a damaged cache is built again")
	t.Setenv("PATH", "")
	g.Expect(Libraries(t.Context())).To(Equal(folder))
	g.Expect(os.ReadDir(filepath.Dir(folder))).To(HaveLen(1))
}

func compileAll(t *testing.T, flags ...string) {
	files, _ := filepath.Glob("c/*/*.c")
	output, err := testenv.TryCompile(append(append(flags, "-fsyntax-only"), files...)...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), output)
}

func TestTheSourceHasNoWarnings(t *testing.T) { compileAll(t, "-DRCCL") }

func TestEveryFunctionAndConstantMatchesTheRealHeaders(t *testing.T) {
	compileAll(t, testenv.VendorHeaders(t, "2.32")...)
}
