//go:build linux && cgo

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock/dropin"
)

// onMock runs "allcheck mock FLAGS -- env ENV allcheck ARGS". Each of the three is split at spaces, and more arguments are not.
func onMock(t *testing.T, flags, env, args string, more ...string) testenv.Result {
	t.Helper()
	inner := slices.Concat([]string{"env"}, strings.Fields(env), []string{binary(t)}, strings.Fields(args), more)
	return testenv.Run(t, nil, binary(t), slices.Concat([]string{"mock"}, strings.Fields(flags), []string{"--"}, inner)...)
}

// sideBySide runs a subtest for each case, all at once. It is for runs that mostly wait, of which t.Parallel would allow only a few.
func sideBySide[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	var running sync.WaitGroup
	for name, tc := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, tc) }) })
	}
	running.Wait()
}

// shim returns the path of a library in front of the drop-in, whose functions can be made to fail, and which lacks the hidden ones.
func shim(t *testing.T, hidden ...string) string {
	folder, err := dropin.Libraries(t.Context())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return filepath.Join(testenv.Shim(t, folder, hidden...), "libnccl.so.2")
}

// The backends nccl and rccl are one binding. The default run on nccl, which is whole only nightly, is in quirks_test.go.
func TestEverySpecPassesThroughTheCABI(t *testing.T) {
	t.Parallel()
	args := "run --backends rccl --ranks 2"
	if !testenv.Thorough() {
		args += " --label-filter !area:collectives&&!area:modes&&!area:bandwidth"
	}
	const summary = `rccl: \d\d+ passed, 0 failed.* from .*librccl.*allcheck mock GPU`
	NewWithT(t).Expect(onMock(t, "", "", args)).To(ends(0, summary, `no real GPU was tested`))
}

func TestEveryKindOfCallPassesOnEightGPUs(t *testing.T) {
	t.Parallel()
	const calls = "all-reduce count=16385 in-place; reduce count=99 root=5; broadcast count=99 root=3; all-gather count=99; " +
		"reduce-scatter count=99; all-to-all count=99; gather count=99 root=7; scatter count=99; send count=99 root=1"
	result := onMock(t, "", "", "run --backends nccl --ranks 8 --focus random.programs", "--calls", calls)
	NewWithT(t).Expect(result).To(ends(0, `1 passed, 0 failed;`))
}

func TestEveryBandwidthSpecPassesThroughTheCABI(t *testing.T) {
	result := onMock(t, "--mock-devices 3", "", "bench -e 1K -n 2")
	NewWithT(t).Expect(result).To(ends(0, `nccl: 13 passed, 0 failed`, `on nccl, nRanks 3.*\n# MOCK`))
}

func TestAFaultBehindTheCABIStaysWithItsRankInSubgroups(t *testing.T) {
	t.Parallel()
	NewWithT(t).Expect(onMock(t, "--mock-fault bitflip:rank=2,every=3", "", "run --backends nccl --ranks 4 --label-filter area:ops --fail-fast")).
		To(ends(1, `\nsuspect: rank 2 .*\n(  .*\n)+to leave them out`))
}

func TestWorldSizesFollowTheGPUs(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	worlds := func(result testenv.Result) []string {
		return slices.Compact(regexp.MustCompile(`nccl with \d+`).FindAllString(result.Output, -1))
	}
	const oneSpec = " -v --focus reduce.sum"
	g.Expect(worlds(onMock(t, "--mock-devices 5", "", "run"+oneSpec))).To(HaveExactElements("nccl with 1", "nccl with 2", "nccl with 5"))
	g.Expect(worlds(onMock(t, "", "CUDA_VISIBLE_DEVICES=3", "run"+oneSpec))).To(HaveExactElements("nccl with 1"))
	g.Expect(onMock(t, "--mock-devices 2", "", "run --backends nccl --ranks 3")).To(ends(3, `cannot run 3 ranks.*nccl.share-gpus`))
	g.Expect(onMock(t, "--mock-devices 1", "", "run --backends nccl --ranks 3 --nccl-share-gpus --label-filter area:lifecycle||area:copy")).
		To(ends(0, `ranks shared GPUs`))
	g.Expect(onMock(t, "--mock-devices 2", "", "run --expect-gpus 2"+oneSpec)).To(ends(0))
	g.Expect(onMock(t, "--mock-devices 2", "", "run --expect-gpus 3"+oneSpec)).To(ends(4, `expect.gpus is 3, and the backends under test find 2`))
}

func TestALibraryThatHangsOrCrashesIsANamedFailureAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	args := "run --backends nccl --ranks 1 --timeout 1s --init-timeout 1s --focus ops:.(broadcast|reduce.sum) --nccl-library " + shim(t)
	for action, want := range map[string]string{
		"hang":  `stuck: the library has not returned for 1s from broadcast\(`,
		"crash": `exited with status 2\n(?s:.*)\| SIGSEGV`,
		"3":     `failed at \S+\n(?s:.*)broadcast: NCCL error 3`,
	} {
		t.Run(action, func(t *testing.T) {
			if action == "hang" {
				testenv.WaitsOutATimeout(t)
			}
			result := onMock(t, "", "SHIM_FUNCTION=ncclBroadcast SHIM_ACTION="+action, args)
			NewWithT(t).Expect(result).To(ends(1, `rank 0 \(\S+, GPU-\S+\): `+want, `\| shim WARN spoiling`, `1 passed, 1 failed`,
				`replay: \S+ mock --config /dev/null -- \S+ run --backends nccl --ranks 1 --seed \d+ --timeout 1s --init-timeout 1s --nccl-library \S+ .*--focus 'on nccl`))
		})
	}
}

func TestABackendThatCannotRunExits3WithTheCause(t *testing.T) {
	t.Parallel()
	direct := func(t *testing.T, env []string, args ...string) testenv.Result {
		return testenv.Run(t, env, binary(t), append([]string{"run", "--backends=nccl"}, args...)...)
	}
	t.Run("no driver", func(t *testing.T) {
		NewWithT(t).Expect(direct(t, []string{"CUDA_VISIBLE_DEVICES="})).To(ends(3, `no CUDA driver.*install NVIDIA's driver|finds no GPU`))
	})
	t.Run("a stub driver", func(t *testing.T) {
		folder := t.TempDir()
		NewWithT(t).Expect(os.Symlink(testenv.CUDA(t, "lib/stubs/libcuda.so"), filepath.Join(folder, "libcuda.so.1"))).To(Succeed())
		NewWithT(t).Expect(direct(t, []string{"LD_LIBRARY_PATH=" + folder})).To(ends(3, `libcuda.so is a stub`))
	})
	t.Run("a file that is no library", func(t *testing.T) {
		NewWithT(t).Expect(direct(t, nil, "--nccl-library=./main.go")).To(ends(3, `main.go: invalid ELF header`))
	})
	t.Run("a library that lacks a symbol", func(t *testing.T) {
		NewWithT(t).Expect(direct(t, nil, "--nccl-library="+shim(t, "ncclGroupEnd"))).To(ends(3, `it lacks ncclGroupEnd`))
	})
	t.Run("a driver that crashes as it starts", func(t *testing.T) {
		env := []string{"LD_LIBRARY_PATH=" + filepath.Dir(shim(t)), "SHIM_FUNCTION=cuInit", "SHIM_ACTION=crash"}
		NewWithT(t).Expect(direct(t, env)).To(ends(3, `(?s)the process that loaded the libraries: exited.*SIGSEGV`))
	})
}

func TestAGPUOnTheBusIsNeverPassedOver(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	bus := t.TempDir()
	gpu := filepath.Join(bus, "pci/devices/0000:3b:00.0")
	g.Expect(os.MkdirAll(gpu, 0o700)).To(Succeed())
	for name, id := range map[string]string{"vendor": "0x10de", "device": "0x2330", "class": "0x030200"} {
		g.Expect(os.WriteFile(filepath.Join(gpu, name), []byte(id), 0o600)).To(Succeed())
	}
	withBus := []string{"--map-root-user", "--mount", "sh", "-c", `mount --bind "$0" /sys/bus && exec "$@"`, bus}
	if exec.Command("unshare", append(withBus, "true")...).Run() != nil {
		testenv.Missing(t, "needs a mount namespace")
	}
	env := []string{"CUDA_VISIBLE_DEVICES=", "ALLCHECK_RANKS=1", "ALLCHECK_FOCUS=reduce sum"}
	const cause = `a GPU that is not being tested \(10de:2330 at 0000:3b:00.0\): backend nccl cannot run: `
	onBus := func(command ...string) testenv.Result {
		return testenv.Run(t, env, "unshare", slices.Concat(withBus, command)...)
	}
	g.Expect(onBus(binary(t), "run")).To(ends(3, cause))
	g.Expect(onBus(binary(t), "doctor")).To(ends(3, `cannot use this host's GPUs`))
	g.Expect(onBus(binary(t), "run", "--backends=mock")).To(ends(0))
	g.Expect(onBus(testenv.Build(t, "./suites", "test", "-c"))).To(ends(0, `WARNING: this host has `+cause))
}

func TestGinkgoRunsGPUSpecsOneAtATime(t *testing.T) {
	t.Parallel()
	suites := testenv.Build(t, "./suites", "test", "-c")
	result := testenv.Run(t, []string{"ALLCHECK_RANKS=2", "ALLCHECK_FOCUS=reduce sum"}, binary(t), "mock", "--", suites, "-ginkgo.v")
	NewWithT(t).Expect(result).To(ends(0, `\[backend:nccl, ranks:2, Serial, area:ops\]`, `\[backend:mock, ranks:2, area:ops\]`))
}

func TestTheMockCommandsStatus(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	folder, err := dropin.Libraries(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	program := testenv.Compile(t, "program", "../../mock/dropin/testdata/program.c", "-L"+folder, "-lnccl", "-lcuda")
	mock := func(args ...string) testenv.Result {
		return testenv.Run(t, nil, binary(t), append([]string{"mock"}, args...)...)
	}
	g.Expect(mock("--", program, "one")).To(ends(0, `^(rank \d is right\n){3}$`))
	g.Expect(mock("--", "sh", "-c", program+" one; exit 7")).To(ends(7))
	g.Expect(mock("--", program, "one", "leak")).To(ends(1, `the mock found misuse\n.*never released`))
	g.Expect(mock("--", "true")).To(ends(3, `no call of the program reached the mock`, `skips all its GPU tests`, `static linking`))
	g.Expect(mock("--", "/absent")).To(ends(3, `cannot run the program`))
	g.Expect(mock()).To(ends(2, `needs a program`))
	g.Expect(mock("--mock-fault=hot:gpu=8", "--", program)).To(ends(2, `gpu=0 to gpu=7`))
	g.Expect(mock("--mock-fault=cold", "--", program)).To(ends(2, `unknown fault "cold"`))
}
