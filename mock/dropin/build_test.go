//go:build linux

package dropin

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/golden"
)

// useCompiler gives the test an empty cache, and a PATH whose only program is a cc that runs the script with "-o TARGET" first.
// What a real compiler makes is for the other tests.
func useCompiler(t *testing.T, script string) {
	folder := t.TempDir()
	NewWithT(t).Expect(os.WriteFile(filepath.Join(folder, "cc"), []byte("#!/bin/sh\n"+script+"\n"), 0o700)).To(Succeed())
	t.Setenv("PATH", folder)
	t.Setenv("CC", "")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
}

func TestBuildingNeedsACompilerOnlyOnce(t *testing.T) {
	g := NewWithT(t)
	useCompiler(t, `: >"$2"`)
	folder, err := Libraries(t.Context())
	g.Expect(err).NotTo(HaveOccurred())

	library := filepath.Join(folder, hubClient.name)
	g.Expect(os.Remove(library)).To(Succeed())
	g.Expect(Libraries(t.Context())).To(Equal(folder))
	g.Expect(library).To(BeARegularFile(), "a damaged cache is built again")

	t.Setenv("PATH", "")
	g.Expect(Libraries(t.Context())).To(Equal(folder))
	g.Expect(os.ReadDir(filepath.Dir(folder))).To(HaveLen(1))
}

func TestABuildThatFailsSaysWhy(t *testing.T) {
	for name, environment := range map[string]map[string]string{
		"compiler-fails":  {},
		"no-compiler":     {"PATH": ""},
		"absent-compiler": {"CC": "absent-cc -O2"},
		"no-cache":        {"XDG_CACHE_HOME": os.DevNull},
	} {
		t.Run(name, func(t *testing.T) {
			useCompiler(t, `if [ "$2" = libcuda.so.1 ]; then printf "THE COMPILER'S WORDS"; exit 1; fi; : >"$2"`)
			for variable, value := range environment {
				t.Setenv(variable, value)
			}
			_, err := Libraries(t.Context())
			NewWithT(t).Expect(err).To(MatchError(ccl.ErrUnavailable))
			golden.Failure(t, name, err.Error())
		})
	}
}
