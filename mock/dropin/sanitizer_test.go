//go:build linux

package dropin

import (
	"context"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

const sanitizers = "-fsanitize=address,undefined"

// probeSanitizers returns what the compiler says if it lacks AddressSanitizer or UBSan.
var probeSanitizers = sync.OnceValue(func() error {
	output, err := testenv.TryCompile(sanitizers, "-shared", "-o", filepath.Join(programsFolder, "probe"), "-xc", "c/vendor.h")
	if err != nil {
		return errors.New("needs a compiler with sanitizers: " + output)
	}
	return nil
})

var sanitizedLibraries = sync.OnceValues(func() (string, error) {
	return librariesBy(context.Background(), "cc -g -fno-sanitize-recover=all "+sanitizers)
})

// sanitized returns a setup with the sanitized libraries. Its programs must be compiled with the sanitizers too.
func sanitized(t testing.TB) setup {
	if err := probeSanitizers(); err != nil {
		testenv.Missing(t, err.Error())
	}
	if testenv.Race {
		t.Skip("the race detector adds nothing to these")
	}
	folder, err := sanitizedLibraries()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return setup{libraries: folder}
}

// sanitizedIfPossible is for a test that is worth running either way. It also returns the flags for its programs.
func sanitizedIfPossible(t testing.TB) (setup, []string) {
	if testenv.Race || probeSanitizers() != nil {
		return setup{}, nil
	}
	return sanitized(t), []string{sanitizers}
}

func TestTheLibrariesAreCleanUnderSanitizers(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	strict := sanitized(t)
	program := compile(t, "testdata/program.c", sanitizers)
	for _, driver := range []string{"one", "threads", "processes"} {
		g.Expect(strict.run(t, program, driver)).To(MatchRegexp(`^(rank \d is right\n){3}$`))
	}
	g.Expect(strict.run(t, compile(t, "testdata/runtime.c", sanitizers))).To(BeEmpty())
}

// FuzzCalls drives the hub through the C libraries. Whatever a program calls, it is neither crashed nor left hanging.
func FuzzCalls(f *testing.F) {
	strict := sanitized(f)
	program := compile(f, "testdata/any_calls.c", sanitizers)
	for seed := range byte(12) {
		input := make([]byte, 400)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(input)
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		fuzzed := strict
		fuzzed.settings = ccl.Settings{"mock.devices": "2", "report-dir": t.TempDir()}
		fuzzed.stdin = input
		output, err := fuzzed.run(t, "sh", "-c", `"$0"; echo "status $?"`, program)
		if output != "survived\nstatus 0\n" {
			t.Fatalf("%s\n%v", output, err)
		}
	})
}
