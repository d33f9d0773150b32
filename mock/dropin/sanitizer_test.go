//go:build linux

package dropin

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

const sanitizers = "-fsanitize=address,undefined"

// sanitize has the libraries built with AddressSanitizer and UBSan for the rest of the test.
func sanitize(t testing.TB) {
	if output, err := testenv.TryCompile(sanitizers, "-shared", "-o", filepath.Join(t.TempDir(), "probe"), "-xc", "c/vendor.h"); err != nil {
		testenv.Missing(t, "needs a compiler with sanitizers: "+output)
	}
	if testenv.Race {
		t.Skip("the race detector adds nothing to these")
	}
	t.Setenv("CC", "cc -g -fno-sanitize-recover=all "+sanitizers)
}

func TestTheLibrariesAreCleanUnderSanitizers(t *testing.T) {
	sanitize(t)
	eachMisuse(t, func(t *testing.T, path string, drivers, patterns []string) {
		expectNamed(t, nil, compile(t, path, sanitizers), drivers[len(drivers)-1], patterns)
	})
	g, program := NewWithT(t), compile(t, "testdata/program.c", sanitizers)
	for _, driver := range []string{"one", "threads", "processes"} {
		g.Expect(run(t, nil, program, driver)).To(MatchRegexp(`^(rank \d is right\n){3}$`))
	}
	g.Expect(run(t, nil, compile(t, "testdata/runtime.c", sanitizers))).To(BeEmpty())
}

// FuzzCalls drives the hub through the C libraries. Whatever a program calls, it is neither crashed nor left hanging.
func FuzzCalls(f *testing.F) {
	sanitize(f)
	program := compile(f, "testdata/any_calls.c", sanitizers)
	for seed := range byte(12) {
		input := make([]byte, 400)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(input)
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var output bytes.Buffer
		cmd := exec.CommandContext(ctx, program)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), &output, &output
		err := Run(ctx, ccl.Settings{"mock.devices": "2", "timeout": "1h", "report-dir": t.TempDir()}, cmd)
		if !cmd.ProcessState.Success() || output.String() != "survived\n" {
			t.Fatalf("%s\n%s\n%v", cmd.ProcessState, &output, err)
		}
	})
}
