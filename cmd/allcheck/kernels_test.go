//go:build linux && cgo

package main

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock/dropin"
)

func TestTheReportSaysWhyTheHostChecksInTheDevicesPlace(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	libraries, err := dropin.Libraries(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	driver := testenv.Compile(t, "libcuda.so.1", "-O0", "-shared", "-fPIC", `-DDROPIN="`+libraries+`"`, "../../cuda/testdata/kernels_shim.c", "-ldl")
	run := func(flags, env, folder string) testenv.Result {
		env += " LD_LIBRARY_PATH=" + filepath.Dir(driver) + ":" + libraries
		return onMock(t, flags, env, "run --backends nccl --ranks 2 --focus random.programs", "--calls", "all-reduce float32 count=50001", "--report-dir", folder)
	}
	const (
		notLoading = "SHIM_FUNCTION=cuModuleLoadDataEx SHIM_ACTION=218"
		reason     = `the host fills and checks the buffers in the device's place, since its kernels cannot run: loading the PTX: CUDA error 218`
	)

	g.Expect(run("", "", t.TempDir())).To(And(ends(0, `1 passed`), HaveField("Output", Not(ContainSubstring("the host fills")))))
	folder := t.TempDir()
	g.Expect(run("", notLoading, folder)).To(ends(0, `1 passed`, `finding: `+reason))
	g.Expect(fileText(t, folder, "report.json")).To(ContainSubstring(reason))
	for _, env := range []string{"", notLoading} {
		g.Expect(run("--mock-fault bitflip:rank=1", env, t.TempDir())).To(ends(1, `1 of 50001 elements wrong`), env)
	}
}
