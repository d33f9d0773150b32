//go:build linux && cgo

package cuda_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock/dropin"
)

var releases = []string{"2.22", "2.32"}

// cclConstants asserts, in C, the numbers that package ccl passes straight through.
func cclConstants(release string) string {
	constants := map[string]any{
		"ncclInt8": ccl.Int8, "ncclUint8": ccl.Uint8, "ncclInt32": ccl.Int32, "ncclUint32": ccl.Uint32, "ncclInt64": ccl.Int64,
		"ncclUint64": ccl.Uint64, "ncclFloat16": ccl.Float16, "ncclFloat32": ccl.Float32, "ncclFloat64": ccl.Float64,
		"ncclSum": ccl.Sum, "ncclProd": ccl.Prod, "ncclMax": ccl.Max, "ncclMin": ccl.Min, "ncclAvg": ccl.Avg,
		"NCCL_SPLIT_NOCOLOR": ccl.NoColor, "sizeof(ncclUniqueId)": len(ccl.UniqueID{}),
	}
	if release != "2.22" { // which declares bfloat16 only to C++, and has no fp8
		constants["ncclBfloat16"] = ccl.BFloat16
		constants["ncclFloat8e4m3"] = ccl.Float8E4M3
		constants["ncclFloat8e5m2"] = ccl.Float8E5M2
	}
	var text strings.Builder
	for name, value := range constants {
		fmt.Fprintf(&text, "EQUAL(%s, %d) ", name, value)
	}
	return "-DCCL_CONSTANTS=" + text.String()
}

func TestTheBindingsABIMatchesTheRealHeaders(t *testing.T) {
	for _, release := range releases {
		for _, vendor := range []string{cclConstants(release), "-DHIP"} {
			output, err := testenv.TryCompile(append(testenv.VendorHeaders(t, release), vendor, "-fsyntax-only", "testdata/abi_check.c")...)
			NewWithT(t).Expect(err).NotTo(HaveOccurred(), output)
		}
	}
}

func TestTheABICheckCatchesAWrongAssumption(t *testing.T) {
	g, headers := NewWithT(t), testenv.VendorHeaders(t, "2.32")
	abi, err := os.ReadFile("abi.h")
	g.Expect(err).NotTo(HaveOccurred())
	for right, wrong := range map[string]string{
		"(CUdeviceptr *address, size_t size)": "(CUdeviceptr *address, unsigned size)",
		"AC_NCCL_IN_PROGRESS, 7":              "AC_NCCL_IN_PROGRESS, 6",
		"int blocking, cgaClusterSize":        "int cgaClusterSize, blocking",
	} {
		folder := t.TempDir()
		g.Expect(os.CopyFS(filepath.Join(folder, "testdata"), os.DirFS("testdata"))).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(folder, "abi.h"), bytes.Replace(abi, []byte(right), []byte(wrong), 1), 0o600)).To(Succeed())
		output, _ := testenv.TryCompile(append(headers, cclConstants("2.32"), "-fsyntax-only", filepath.Join(folder, "testdata/abi_check.c"))...)
		g.Expect(output).To(ContainSubstring("static assertion failed"), wrong)
	}
}

// realNCCL keeps the real library to loopback, and away from any GPU that this machine may have.
var realNCCL = []string{"NCCL_SOCKET_IFNAME=lo", "NCCL_RAS_ENABLE=0", "NCCL_IB_DISABLE=1", "CUDA_VISIBLE_DEVICES="}

func TestTheDropInReturnsWhatRealNCCLDoes(t *testing.T) {
	g := NewWithT(t)
	program := testenv.Compile(t, "return_codes", "testdata/return_codes.c", "-ldl")
	results := regexp.MustCompile(`(?m)^=> .*`)

	var mocked bytes.Buffer
	cmd := exec.Command(program, "libnccl.so.2")
	cmd.Env = append(os.Environ(), realNCCL...)
	cmd.Stdout = &mocked
	g.Expect(dropin.Run(t.Context(), mockSettings, cmd)).To(MatchError(ccl.ErrMisuse))
	want := results.FindAllString(mocked.String(), -1)
	g.Expect(want).To(HaveLen(63))

	for _, release := range releases {
		result := testenv.Run(t, realNCCL, program, testenv.Component(t, "nccl-"+release+"/lib/libnccl.so.2"))
		g.Expect(results.FindAllString(result.Output, -1)).To(Equal(want), release)
	}
}

func TestRealNCCLLoadsAndFailsCleanlyWithNoDevice(t *testing.T) {
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			library := testenv.Component(t, "nccl-"+release+"/lib/libnccl.so.2")
			env := append([]string{"_ALLCHECK_MOCK_KEEP=" + library}, realNCCL[:3]...)
			if onDropIn(t, variant{env: env, lacks: "NVIDIA's own CUDA runtime"}) {
				return
			}
			g, device := NewWithT(t), open(t, nccl, 0, 1, ccl.Settings{"nccl.library": library})
			info := device.Info()
			g.Expect(info.Library).To(MatchRegexp(`^NCCL %s\.\d+ from .*libnccl\.so\.%[1]s`, release))
			g.Expect(info.Capabilities.Has(ccl.Float8E4M3)).To(Equal(release == "2.32"))
			g.Expect(info.Emulated).To(HaveLen(map[string]int{"2.22": 4, "2.32": 1}[release]))
			// The mock's driver is no use to the real library's own CUDA runtime.
			for range 2 {
				g.Expect(device.Connect(t.Context(), must(device.NewID()), 0, 1)).Error().
					To(MatchError(MatchRegexp(`ncclCommInitRank: NCCL error 1 .*\nthe library warned: .*[Cc]uda`)))
			}
			g.Expect(device.Close()).To(Succeed())
		})
	}
}
