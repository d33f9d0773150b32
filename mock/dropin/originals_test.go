//go:build linux

package dropin

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// tree is a folder in which a test builds libraries and programs.
type tree struct {
	t    *testing.T
	root string
}

func newTree(t *testing.T) tree { return tree{t: t, root: t.TempDir()} }

// build compiles a file of testdata/originals into a path within the tree, and returns the whole path.
func (tr tree) build(path, source string, flags ...string) string {
	path = filepath.Join(tr.root, path)
	NewWithT(tr.t).Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
	output, err := testenv.TryCompile(slices.Concat([]string{"-o", path, source, "-Wl,--no-as-needed"}, flags, []string{"-ldl"})...)
	NewWithT(tr.t).Expect(err).NotTo(HaveOccurred(), output)
	return path
}

func (tr tree) library(path, source string, flags ...string) string {
	return tr.build(path, source, append([]string{"-shared", "-fPIC", "-Wl,-soname," + filepath.Base(path)}, flags...)...)
}

// original builds what passes for a vendor's library. Like NVIDIA's runtime, it may give its one function a version.
func (tr tree) original(path string, flags ...string) string {
	symbols := "{ global: ncclGetVersion; local: *; };"
	if strings.Contains(path, "libcudart") {
		symbols = "libcudart.so.12 { global: cudaRuntimeGetVersion; local: *; };"
	}
	script := filepath.Join(tr.t.TempDir(), "symbols")
	NewWithT(tr.t).Expect(os.WriteFile(script, []byte(symbols), 0o600)).To(Succeed())
	return tr.library(path, "testdata/originals/original.c", append(flags, "-Wl,--version-script="+script)...)
}

// opener builds testdata/originals/open.c.
func (tr tree) opener(name string, flags ...string) string {
	return tr.build(name, "testdata/originals/open.c", flags...)
}

func rpath(folders string) string   { return "-Wl,--disable-new-dtags,-rpath," + folders }
func runpath(folders string) string { return "-Wl,--enable-new-dtags,-rpath," + folders }

const (
	userSource   = "testdata/originals/user.c"
	mockVersions = "NCCL 2, CUDA 12\n"
)

func TestAnOriginalIsReplacedHoweverItIsFound(t *testing.T) {
	t.Parallel()
	tr := newTree(t)
	open := tr.opener("open")
	nccl := tr.original("site-packages/nvidia/lib/libnccl.so.2")
	runtime := tr.original("site-packages/nvidia/lib/libcudart.so.12")
	direct := tr.library("site-packages/direct/user.so", userSource, nccl, runtime, rpath("/absent:${ORIGIN}/../nvidia/lib"))
	inner := tr.library("site-packages/deep/lib/libinner.so", userSource, nccl, runtime)
	outer := tr.library("site-packages/deep/outer.so", "-xc", os.DevNull, "-xnone", inner, rpath("$ORIGIN/lib:$ORIGIN/../nvidia/lib"))
	mangled := tr.library("site-packages/mangled/user.so", userSource, runpath("$ORIGIN/../mangled.libs"),
		tr.original("site-packages/mangled.libs/libnccl-0123abcd.so.2.27.3"), tr.original("site-packages/mangled.libs/libcudart.89abcdef.so.12"))
	large := tr.original("conda/lib/libnccl.so.2", "-DLARGE")
	link := filepath.Join(tr.root, "link.so")
	NewWithT(t).Expect(os.Symlink(large, link)).To(Succeed())

	for name, tc := range map[string]struct {
		command []string
		want    string
	}{
		"by its path":                     {[]string{open, nccl}, "the mock's\n"},
		"by a link of another name":       {[]string{open, link}, "the mock's\n"},
		"by a library's RPATH":            {[]string{open, direct}, mockVersions},
		"by an inherited RPATH":           {[]string{open, outer}, mockVersions},
		"by a mangled name":               {[]string{open, mangled}, mockVersions},
		"by a mangled name, once loaded":  {[]string{open, direct, mangled}, mockVersions + mockVersions},
		"by the RPATH of dlopen's caller": {[]string{tr.opener("conda/bin/open", rpath("$ORIGIN/../lib")), "libnccl.so.2"}, "the mock's\n"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(run(t, nil, tc.command[0], tc.command[1:]...)).To(Equal(tc.want))
		})
	}
}

func TestOtherLibrariesLoadAsTheyWould(t *testing.T) {
	t.Parallel()
	g, tr := NewWithT(t), newTree(t)
	open := tr.opener("open", runpath("$ORIGIN/private"))
	wrapper := tr.original("wrapper/libnccl.so.2")
	plugIn := tr.original("site-packages/libnccl-net.so", "-DLARGE")
	tr.original("private/libprivate.so")
	for _, library := range []string{wrapper, plugIn, "libprivate.so", "$ORIGIN/private/libprivate.so"} {
		g.Expect(run(t, nil, open, library)).To(Equal("not the mock's\n"), library)
	}

	whole := read(t, tr.original("site-packages/libnccl.so.2"))
	for _, length := range []int{0, 20, 100, 900} {
		damaged := filepath.Join(tr.root, "site-packages/damaged.so")
		g.Expect(os.WriteFile(damaged, []byte("\x7fELF\x02"+strings.Repeat("\xff", length)), 0o600)).To(Succeed())
		output, _ := run(t, nil, open, damaged)
		g.Expect(output).To(HavePrefix(damaged+": "), "the loader's own error")
		g.Expect(os.WriteFile(damaged, []byte(whole[:length/10]), 0o600)).To(Succeed())
		output, _ = run(t, nil, open, damaged)
		g.Expect(output).To(HavePrefix(damaged + ": "))
	}
}

func TestAnOriginalThatIsLoadedAllTheSameIsNamed(t *testing.T) {
	t.Parallel()
	tr := newTree(t)
	open := tr.opener("open")
	nccl := tr.original("lib/libnccl.so.2", "-DLARGE")
	linked := tr.opener("linked", nccl, rpath(filepath.Dir(nccl)))
	idle := tr.build("idle", "testdata/originals/idle.c", nccl, rpath(filepath.Dir(nccl)))
	old := tr.original("site-packages/libcudart.so.11.0")

	for name, tc := range map[string]struct {
		command []string
		golden  string
	}{
		"by the program's RPATH":            {[]string{linked}, "original-loaded"},
		"in a process that calls nothing":   {[]string{"sh", "-c", `"$0" && "$1"`, idle, open}, "original-loaded"},
		"where LD_PRELOAD has been cleared": {[]string{"env", "-u", "LD_PRELOAD", open, nccl}, "original-loaded"},
		"of a release that the mock lacks":  {[]string{open, old}, "original-too-old"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := run(t, nil, tc.command[0], tc.command[1:]...)
			NewWithT(t).Expect(err).To(MatchError(ccl.ErrUnsupported))
			golden.Failure(t, tc.golden, strings.ReplaceAll(err.Error(), tr.root, "FOLDER"))
		})
	}

	t.Run("but not after the cure", func(t *testing.T) {
		output, err := run(t, nil, "sh", "-c", `LD_PRELOAD=$LD_PRELOAD:$1/libnccl.so.2 exec "$0" libnccl.so.2`, linked, prefix(t))
		NewWithT(t).Expect(output, err).To(Equal("the mock's\n"))
	})
}

func TestNVIDIAsOwnLibrariesAreRecognized(t *testing.T) {
	t.Parallel()
	g, tr := NewWithT(t), newTree(t)
	open := tr.opener("open")
	nccl := testenv.Component(t, "nccl-2.32/lib/libnccl.so.2")
	runtime := testenv.CUDA(t, "lib/libcudart.so.12")
	user := tr.library("user.so", userSource, nccl, runtime, rpath(filepath.Dir(nccl)+":"+filepath.Dir(runtime)))
	g.Expect(run(t, nil, open, user)).To(Equal(mockVersions))
	g.Expect(run(t, nil, open, nccl)).To(Equal("the mock's\n"))

	_, err := run(t, nil, "env", "-u", "LD_PRELOAD", open, runtime)
	g.Expect(err).To(MatchError(ContainSubstring("the real " + runtime)))
}

func TestSanitizedProgramsRunWithThePreloadedLibrary(t *testing.T) {
	t.Parallel()
	if err := probeSanitizers(); err != nil {
		testenv.Missing(t, err.Error())
	}
	g, tr := NewWithT(t), newTree(t)
	nccl := tr.original("site-packages/libnccl.so.2")
	plain := tr.opener("plain", sanitizers)
	withDefaults := tr.opener("with-defaults", sanitizers, "testdata/originals/asan_defaults.c", "-rdynamic")
	g.Expect(run(t, nil, withDefaults, nccl)).To(Equal("the mock's\n"))
	g.Expect(run(t, nil, "env", "ASAN_OPTIONS=detect_leaks=1", plain, nccl)).To(Equal("the mock's\n"))
}

func TestTheProgramKeepsItsOwnLoaderSettings(t *testing.T) {
	g := NewWithT(t)
	inherited := []string{
		"LD_PRELOAD=overridden", "LD_PRELOAD=libasan.so.8 /outer/" + preloaded + ":/my/libmalloc.so", "LD_LIBRARY_PATH=/my", "ASAN_OPTIONS=a=1",
	}
	g.Expect(loaderEnvironment(inherited, "/mock")).To(ConsistOf(
		"LD_PRELOAD=libasan.so.8:/my/libmalloc.so:/mock/"+preloaded, "LD_LIBRARY_PATH=/mock:/my", "ASAN_OPTIONS=verify_asan_link_order=0:a=1"))
	g.Expect(loaderEnvironment(nil, "/with space")).To(ContainElements("LD_PRELOAD="+preloaded, "LD_LIBRARY_PATH=/with space"))
}

func TestAProcessThatUsesNoGPULoadsOnlyThePreloadedLibrary(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("cat", "/proc/self/maps")
	cmd.Env = loaderEnvironment(nil, prefix(t))
	maps, err := cmd.Output()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(string(maps)).To(And(ContainSubstring(preloaded), Not(ContainSubstring(hubClient.name))))
}
