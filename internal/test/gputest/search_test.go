//go:build linux && cgo

package gputest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestEachCopyOfNCCLIsFoundOnce(t *testing.T) {
	g, python, top := NewWithT(t), testenv.Python(t), t.TempDir()
	in := func(folder string) string { return filepath.Join(top, folder, "libnccl.so.2") }
	var want []string
	for _, folder := range []string{
		"given with a space", "setting", "loader", "cache", "nccl/lib", "cuda/targets/x86_64-linux/lib", "active/lib",
		"home/miniforge3/envs/train/lib/python3.12/site-packages/nvidia/nccl/lib", "wheels/nvidia/nccl/lib",
	} {
		want = append(want, write(t, in(folder), "the library in "+folder))
	}
	write(t, in("copy"), "the library in loader")
	g.Expect(os.Mkdir(filepath.Join(top, "link"), 0o755)).To(Succeed())
	g.Expect(os.Symlink(in("loader"), in("link"))).To(Succeed())
	write(t, filepath.Join(top, "bin/ldconfig"), "#!/bin/sh\necho '\tlibnccl.so.2 (libc6,x86-64) => "+in("cache")+"'\n")

	env := strings.Fields(strings.ReplaceAll("LD_LIBRARY_PATH=TOP/loader::TOP/copy:TOP/link:TOP/absent NCCL_HOME=TOP/nccl CUDA_HOME=TOP/cuda "+
		"CONDA_PREFIX=TOP/active HOME=TOP/home PYTHONPATH=TOP/wheels ALLCHECK_NCCL_LIBRARY=TOP/setting/libnccl.so.2", "TOP", top))
	env = append(env, "ALLCHECK_PYTHON="+python, "PATH="+filepath.Join(top, "bin")+":"+os.Getenv("PATH"))
	list := func(args ...string) []string {
		result := testenv.Run(t, env, script, append([]string{"list"}, args...)...)
		g.Expect(result).To(ends(0))
		// This machine may have libraries of its own.
		return slices.DeleteFunc(strings.Split(result.Output, "\n"), func(line string) bool { return !strings.HasPrefix(line, top) })
	}
	g.Expect(list(want[0], want[0])).To(Equal(want))
	g.Expect(list("--no-search", in("link"), in("loader"), in("absent"))).To(HaveExactElements(in("link"), in("absent")))
}
