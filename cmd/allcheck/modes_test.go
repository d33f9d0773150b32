//go:build linux && cgo

package main

import (
	"path"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestAFailureNamesItsModeAndWhetherThePlainCallIsRight(t *testing.T) {
	t.Parallel()
	const graphs = "run --backends nccl --ranks 2 --seed 1 --no-blame --focus graph.is.captured"
	NewWithT(t).Expect(onMock(t, "--mock-devices 2", "", graphs)).To(ends(0, `1 passed`))
	sideBySide(t, map[string]string{
		"mode-only":        "stale-replay",
		"plain-wrong":      "ragged",
		"plain-wrong-late": "bitflip:rank=1,at=60",
	}, func(t *testing.T, fault string) {
		result := onMock(t, "--mock-devices 2 --mock-fault "+fault, "", graphs)
		NewWithT(t).Expect(result).To(ends(1))
		expectFailures(t, path.Base(t.Name()), result)
	})
}

func TestEvenAHangNamesItsMode(t *testing.T) {
	t.Parallel()
	if !testenv.Thorough() {
		t.Skip("it waits out a timeout")
	}
	const args = "run --backends nccl --ranks 2 --no-blame --timeout 3s --init-timeout 3s --focus transfers.may.be.empty"
	NewWithT(t).Expect(onMock(t, "--mock-devices 2 --mock-fault empty-transfer", "", args)).
		To(ends(1, `stuck in step "the mode is a group of transfers; the plain call is right"`))
}

func TestAModeThatTheLibraryLacksIsNotRunAndPreventsNoPass(t *testing.T) {
	t.Parallel()
	old := shim(t, "ncclCommWindowRegister", "ncclCommShrink")
	args := "run --backends nccl --ranks 2 --focus symmetric.window|may.shrink|registered|allocator --nccl-library " + old
	NewWithT(t).Expect(onMock(t, "--mock-devices 2", "NCCL_LOCAL_REGISTER=0", args)).To(ends(0,
		`1 passed, 0 failed, 3 not run`,
		`not run: the library has no symmetric windows`,
		`not run: the library has no shrink`,
		`not run: the library has declined to put memory in a registered buffer`))
}

func TestAtLevelQuickOnlyOneWorldRunsACostlyMode(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const shrink = "run --backends nccl --ranks 2,3 --seed 1 --no-blame --focus may.shrink|another.thread"
	g.Expect(onMock(t, "--mock-devices 3", "", shrink)).To(ends(0, `passed: on nccl with 3 ranks .*shrink`, `3 passed, 0 failed, 1 unsupported`))
	// The smaller world's share of a mode that is not costly still finds a fault.
	g.Expect(onMock(t, "--mock-devices 3 --mock-fault other-thread", "", shrink)).To(ends(1, `FAILED: on nccl with 2 ranks .*another thread`))
	if !testenv.Thorough() {
		return
	}
	const endurance = " --ranks 1,2,3 --no-blame --focus small.calls.on.one"
	g.Expect(onMock(t, "--mock-devices 3 --mock-fault rare:rank=2", "", "run --backends nccl"+endurance)).
		To(ends(1, `FAILED: on nccl with 3 ranks`, `0 passed, 1 failed, 2 unsupported`))
	g.Expect(testenv.Run(t, nil, binary(t), strings.Fields("run --backends mock --mock-fault rare:rank=1"+endurance)...)).
		To(ends(1, `FAILED: on mock with 2 ranks`, `0 passed, 1 failed, 2 unsupported`))
}
