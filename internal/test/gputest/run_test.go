//go:build linux && cgo

package gputest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/rig"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock/dropin"
)

func TestTheScriptOnTheRig(t *testing.T) {
	t.Parallel()
	g, oldest, newest := NewWithT(t), rig.Library(t, "2.22"), rig.Library(t, "2.32")
	bin := t.TempDir()
	g.Expect(testenv.Run(t, nil, script, "build", "--bin", bin)).To(ends(0))
	dropIn, err := dropin.Libraries(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	dropIn = filepath.Join(dropIn, "libnccl.so.2")

	t.Run("the binaries are small enough to carry with the sources", func(t *testing.T) {
		g, total := NewWithT(t), int64(0)
		files, err := os.ReadDir(bin)
		g.Expect(err).NotTo(HaveOccurred())
		for _, file := range files {
			info, err := file.Info()
			g.Expect(err).NotTo(HaveOccurred())
			total += info.Size()
		}
		g.Expect(total >> 20).To(BeNumerically("<=", 56))
	})

	t.Run("with two GPUs and no Go, all passes and none of it is hardware", func(t *testing.T) {
		g, out := NewWithT(t), t.TempDir()
		result := onMockGPUs(t, bin, []string{"--mock-devices=2"}, bareMachine(t), "--out", out, newest, oldest)
		g.Expect(result).To(ends(0, passed("nccl-1/doctor"), passed("nccl-1/hardware_tests"), passed("nccl-1/bench"), passed("nccl-1/suite"),
			passed("nccl-1/nccl_tests"), passed("nccl-1/burn"),
			passed("nccl-2/hardware_tests"), passed("nccl-2/suite"), `NCCL 2\.32\.\d+ from `+newest, `NCCL 2\.22\.\d+ from `+oldest,
			passed("nccl-1/kernels")+`\n +a copy reads and writes \d+ GB/s, in 8 MiB of allcheck mock GPU\n( +elements of \d B: fill [\d.]+.*, check [\d.]+.*\n){4}`,
			`(?m)^No real GPU was tested\.\nPASSED`))
		g.Expect(result).To(lacks(`skipped|shared_gpu|one GPU|the host fills|(?i)real GPUs were`))
		ofScript, ofMock, _ := strings.Cut(result.Output, "allcheck: warnings, which do not fail the run\n")
		g.Expect(os.ReadFile(filepath.Join(out, "summary.txt"))).To(BeEquivalentTo(ofScript))
		g.Expect(ofMock).To(MatchRegexp(`^(rank 1 never matched .* which was aborted: .*\n){2}$`), "the test of an abort does that, on each NCCL")
		g.Expect(os.ReadFile(filepath.Join(out, "nccl-1/hardware_tests/output.log"))).To(MatchRegexp(`(?ms)^--- PASS: TestHardwareRunsTheKernels.*^--- PASS: TestHardwareEndsAWait`))
		for _, check := range []string{"bench", "suite"} {
			folder := filepath.Join(out, "nccl-1", check)
			g.Expect(report.Read(folder)).To(And(HaveField("Verdict", report.Pass), HaveField("Hardware", false)))
			logs, err := filepath.Glob(filepath.Join(folder, "nccl.*.log"))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(logs).To(ContainElement(WithTransform(os.ReadFile, MatchRegexp(`NCCL INFO .* rank 1 nranks 2 .*Init COMPLETE`))), check)
		}
	})

	// Ranks that share a GPU talk over sockets, and NCCL's proxy then waits at destroy for kernels that the rig never ran.
	// So this is on the drop-in.
	t.Run("with one GPU it goes on after a bad library, and says what needs more", func(t *testing.T) {
		bad := write(t, filepath.Join(t.TempDir(), "libnccl.so.2"), "This is no library.")
		result := onMockGPUs(t, bin, []string{"--mock-devices=1"}, bareMachine(t), "--out", t.TempDir(), bad, dropIn)
		NewWithT(t).Expect(result).To(ends(1,
			`FAILED .* nccl-1/doctor \(exit status 3\)\n(?s:.*)nccl.library cannot be loaded`, `FAILED .* nccl-1/hardware_tests`, `FAILED .* nccl-1/kernels`, `FAILED .* nccl-1/suite`,
			passed("nccl-2/doctor"), passed("nccl-2/hardware_tests"), passed("nccl-2/bench"), passed("nccl-2/suite"), passed("nccl-2/shared_gpu"),
			`TestHardwareCopiesBetweenTwoGPUs was skipped: needs two GPUs`, `ranks shared GPUs`, `This machine has one GPU. These need two or more`,
			`No real GPU was tested\.\nFAILED in \d+ s: 8 of the steps`))
	})

	t.Run("the tests that need hardware catch a bad GPU", func(t *testing.T) {
		for fault, test := range map[string]string{
			"bitflip:rank=1,call=all-gather": "TestHardwareKeepsTheWholeContract",
			"xid:gpu=1":                      "TestHardwareWatchIsQuietDuringCorrectCalls",
			"nvlink-crc-storm":               "TestHardwareWatchIsQuietDuringCorrectCalls",
		} {
			result := testenv.Run(t, []string{"TEST_NCCL_LIBRARY=" + dropIn}, filepath.Join(bin, "allcheck"),
				"mock", "--mock-fault", fault, "--", filepath.Join(bin, "cuda.test"), "-test.run", test)
			NewWithT(t).Expect(result).To(ends(1, `--- FAIL: `+test, `all-gather, on rank 1 of 2: byte|Xid 79|CRC errors rose`), fault)
		}
	})

	t.Run("a test that is stopped at its limit says where its ranks were", func(t *testing.T) {
		g, out := NewWithT(t), t.TempDir()
		result := onMockGPUs(t, bin, []string{"--mock-devices=2", "--mock-fault=hang:rank=1,call=all-gather,dtype=uint8,to=1"}, bareMachine(t), "--out", out, "--seconds", "25", dropIn)
		g.Expect(result).To(ends(1, `TIMED OUT .* nccl-1/hardware_tests\n +--- FAIL: TestHardware\S+ was stopped by SIGTERM`, `nccl-1/bench`))
		g.Expect(os.ReadFile(filepath.Join(out, "nccl-1/hardware_tests/output.log"))).To(ContainSubstring("SIGQUIT"))
	})

	t.Run("with no GPU nothing passes or skips", func(t *testing.T) {
		result := testenv.Run(t, []string{"CUDA_VISIBLE_DEVICES="}, script, "--bin", bin, "--out", t.TempDir(), "--no-search", dropIn)
		NewWithT(t).Expect(result).To(And(ends(1, `FAILED .* nccl-1/hardware_tests`, `No real GPU was tested`), lacks(`passed .* nccl-1|skipped`)))
		NewWithT(t).Expect(result).To(ends(1, `FAILED .* nccl-1/kernels .*\n +--- FAIL: BenchmarkHardwareKernels`))
	})

	t.Run("binaries from other sources fail, unless it can build them again", func(t *testing.T) {
		g := NewWithT(t)
		write(t, filepath.Join(bin, "sources"), "another fingerprint\n")
		args := []string{"--bin", bin, "--no-search", "--out"}
		g.Expect(testenv.Run(t, []string{"PATH=" + bareMachine(t)}, script, append(args, t.TempDir())...)).
			To(ends(1, `FAILED .* binaries .*\n.*built from other sources.*\n.*Run '.ci/gpu build'`))
		g.Expect(testenv.Run(t, nil, script, append(args, t.TempDir())...)).To(ends(1, passed("binaries"), `no libnccl.so.2 was found`, `1 of the steps`))
	})
}
