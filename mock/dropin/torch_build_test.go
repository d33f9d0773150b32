//go:build linux

package dropin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// These tests of the native part's build need no PyTorch: they have a package with its files, and a compiler that only writes a library.

const (
	standInInit = `
import types
cuda = types.SimpleNamespace()
`
	countingCompiler = `#!/bin/sh
echo run >>"$0.runs"
sleep 0.3
while [ "$1" != -o ]; do shift; done
echo library >"$2"
`
	// buildScript prints the library, which is kept in the folder of its first argument.
	buildScript = `
import pathlib, sys, types
from allcheck_pytorch import build
build.CACHE = pathlib.Path(sys.argv[1])
print(build.native_library(types.SimpleNamespace(__file__=sys.argv[1] + "/torch/__init__.py")))
`
)

// standInTorch returns a folder that has a package torch of the release, and a compiler named cxx.
func standInTorch(t *testing.T, release string) string {
	folder := t.TempDir()
	NewWithT(t).Expect(os.CopyFS(folder, fstest.MapFS{
		"torch/__init__.py":           {Data: []byte(standInInit)},
		"torch/version.py":            {Data: []byte("__version__ = '" + release + "'\n")},
		"torch/lib/libtorch_cpu.so":   {Data: []byte(folder)},
		"cxx":                         {Data: []byte(countingCompiler), Mode: 0o755},
		"elsewhere/torch/__init__.py": {},
	})).To(Succeed())
	return folder
}

func TestRanksThatStartTogetherCompileOnceAndADamagedLibraryIsMadeAgain(t *testing.T) {
	t.Parallel()
	g, folder := NewWithT(t), standInTorch(t, "2.16.0+cpu")
	env := []string{"CXX=" + folder + "/cxx", "PYTHONPATH=" + filepath.Join(prefix(t), pythonFolder)}
	buildAtOnce := func(ranks string) []string {
		const together = `for rank in $(seq "$0"); do echo "$("$@" 2>/dev/null)" & done; wait`
		return strings.Fields(testenv.Run(t, env, "sh", "-c", together, ranks, testenv.Python(t), "-c", buildScript, folder).Output)
	}
	libraries := buildAtOnce("8")
	g.Expect(libraries).To(And(HaveLen(8), HaveEach(libraries[0])))
	g.Expect(read(t, libraries[0])).To(Equal("library\n"))
	g.Expect(read(t, folder+"/cxx.runs")).To(Equal("run\n"))

	g.Expect(os.Truncate(libraries[0], 3)).To(Succeed())
	g.Expect(buildAtOnce("1")).To(Equal(libraries[:1]))
	g.Expect(read(t, libraries[0])).To(Equal("library\n"))
}

func TestATorchThatCannotBeServedIsRefusedByNameAtItsFirstUseOfCUDA(t *testing.T) {
	t.Parallel()
	cases := map[string]struct{ release, compiler, want string }{
		"an old release":        {"2.9.1", "c++", "PyTorch 2.9.1.*the releases that it supports are 2.14, "},
		"a new release":         {"2.160.0", "c++", "PyTorch 2.160.0.*the releases that it supports"},
		"no compiler":           {"2.16.0", "no-such-c++", `PyTorch 2.16.0 without a C\+\+ compiler.*CXX names no-such-c\+\+`},
		"a compiler that fails": {"2.16.0", "false", `PyTorch 2.16.0 with false.*needs a compiler of C\+\+20`},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := "import sys; sys.path.insert(0, sys.argv[1]); import torch; print('imported'); torch.cuda.set_device(0)"
			output, err := run(t, nil, "env", "CXX="+tc.compiler, testenv.Python(t), "-c", script, standInTorch(t, tc.release))
			NewWithT(t).Expect(output).To(ContainSubstring("imported\n"))
			NewWithT(t).Expect(err).To(And(MatchError(ccl.ErrUnsupported), MatchError(MatchRegexp(tc.want))))
		})
	}
}

func TestAProgramThatDoesNotImportPyTorchLoadsNoneOfItsSupport(t *testing.T) {
	t.Parallel()
	const isLoaded = "print(any(name.startswith('allcheck_pytorch.') and name[17:] not in ('loader', 'build', 'imports') for name in sys.modules))"
	g, python := NewWithT(t), testenv.Python(t)
	output, _ := run(t, nil, python, "-c", "import sys, json; print('allcheck_pytorch' in sys.modules)")
	g.Expect(output).To(Equal("False\n"))

	another := filepath.Join(standInTorch(t, "2.16.0"), "elsewhere")
	output, _ = run(t, nil, python, "-c", "import sys; sys.path.insert(0, sys.argv[1]); import torch;"+isLoaded, another)
	g.Expect(output).To(Equal("False\n"), "a package of the same name")
}
