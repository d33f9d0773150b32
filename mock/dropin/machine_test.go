//go:build linux

package dropin

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

const (
	machineSource  = "testdata/machine.c"
	contextsSource = "testdata/contexts.c"
)

// onlyAsking is for a program that may do no more than ask about the machine.
var onlyAsking = setup{settings: ccl.Settings{"allow-queries-only": "true"}}

// casesIn returns the names that a program built on machine_cases.h lists.
func casesIn(t *testing.T, program string) []string {
	output, _ := onlyAsking.run(t, program) // a listing does not reach the mock
	names := strings.Fields(output)
	NewWithT(t).Expect(names).NotTo(BeEmpty())
	return names
}

func TestTheDriverTheRuntimeAndNVMLDescribeOneMachine(t *testing.T) {
	t.Parallel()
	program := compile(t, machineSource, "-lnvidia-ml", "-ldl")
	throttled := setup{settings: ccl.Settings{"allow-queries-only": "true", "mock.fault": "throttled:gpu=3"}}
	for _, name := range casesIn(t, program) {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			output, err := throttled.run(t, program, name)
			g.Expect(output).To(BeEmpty())
			if name != "lacking_calls" {
				g.Expect(err).NotTo(HaveOccurred())
				return
			}
			g.Expect(err).To(MatchError(ccl.ErrUnsupported))
			g.Expect(err).NotTo(MatchError(ContainSubstring("nvmlDeviceGetPlatformInfo")))
			for _, pattern := range wanted(t, machineSource) {
				g.Expect(err).To(MatchError(MatchRegexp(pattern)))
			}
		})
	}
}

// The structs, the constants and the choice of each function's version are then NVIDIA's.
func TestTheMachineIsTheSameThroughNVIDIAsHeaders(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"12", "13"} {
		program := compileReal(t, release, "cc", machineSource,
			"-Wl,--no-as-needed", "-L"+toolkit(t, release)+"/lib/stubs", "-lcuda", "-lnvidia-ml", "-ldl")
		for _, name := range []string{"all_three_agree", "every_gpu_reaches_every_other", "entry_points_go_by_release_and_stream"} {
			NewWithT(t).Expect(onlyAsking.run(t, program, name)).To(BeEmpty(), "%s, with CUDA %s", name, release)
		}
	}
}

func TestOnlyACompilerMayDoWithoutTheDriversPrivateTables(t *testing.T) {
	t.Parallel()
	asker := func(name string) string {
		return testenv.Compile(t, name, "testdata/export_table.c", "-L"+prefix(t)+"/lib", "-lcuda")
	}
	g := NewWithT(t)
	g.Expect(onlyAsking.run(t, asker("libnvrtc.so.13"))).To(BeEmpty())
	_, err := onlyAsking.run(t, asker("program"))
	g.Expect(err).To(MatchError(ccl.ErrUnsupported))
}

func TestContexts(t *testing.T) {
	t.Parallel()
	program := compile(t, contextsSource)
	mistakes := map[string]string{}
	for _, want := range wanted(t, contextsSource) {
		name, pattern, _ := strings.Cut(want, ": ")
		mistakes[name] = pattern
	}
	for _, name := range casesIn(t, program) {
		t.Run(name, func(t *testing.T) {
			output, err := onlyAsking.run(t, program, name)
			NewWithT(t).Expect(output).To(BeEmpty())
			if pattern, isMistake := mistakes[name]; isMistake {
				expectOneFinding(t, err, []string{pattern})
				return
			}
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
		})
	}
}
