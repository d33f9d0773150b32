package main

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func binary(t *testing.T) string { return testenv.Build(t, "./cmd/allcheck", "build") }

var ends = testenv.Ends

func TestCommandsAndTheirStatuses(t *testing.T) {
	for name, tc := range map[string]struct {
		args []string
		want OmegaMatcher
	}{
		"a pass":             {[]string{"run", "--backends=mock", "--ranks=2", "--label-filter=area:ops"}, ends(0, `9 passed, 0 failed; no real GPU was tested`)},
		"nothing selected":   {[]string{"run", "--backends=mock", "--focus=no such spec"}, ends(3, `no spec checked anything`)},
		"a bad setting":      {[]string{"run", "--ranks=0"}, ends(2, `--ranks: ranks: want a whole number`)},
		"a bad backend":      {[]string{"run", "--backends=ncl"}, ends(2, `the nearest is "nccl"`)},
		"a bad flag":         {[]string{"run", "--rank=2"}, ends(2, `unknown flag: --rank`)},
		"a bad command":      {[]string{"doctr"}, ends(2, `(?s)Did you mean.*doctor`)},
		"no command":         {nil, ends(2, `Exit status:`)},
		"no interpreter":     {[]string{"run", "--backends=gloo", "--python=/absent"}, ends(3, `install Python`)},
		"too few GPUs":       {[]string{"run", "--backends=mock", "--expect-gpus=1"}, ends(4, `expect.gpus is 1, and the backends under test find 0`)},
		"an idle fault":      {[]string{"run", "--backends=mock", "--mock-fault=ecc"}, ends(2, `use "allcheck mock --mock-fault`)},
		"a fault on no rank": {[]string{"run", "--backends=mock", "--ranks=2", "--mock-fault=bitflip:rank=2"}, ends(2, `needs rank 2`)},
		"a bad parameter":    {[]string{"run", "--backends=mock", "--mock-fault=bitflip:rnak=2"}, ends(2, `the parameters are rank`)},
		"help":               {[]string{"run", "--help"}, ends(0, `Examples:`, `--nccl-library`)},
		"version":            {[]string{"version"}, ends(0, `^allcheck version \S+ \(go`)},
		"completion":         {[]string{"__complete", "run", "--backends", ""}, ends(0, `(?m)^nccl$`)},
		"a bash script":      {[]string{"completion", "bash"}, ends(0, `complete .* allcheck`)},
		"a healthy doctor":   {[]string{"doctor", "--backends=mock"}, ends(0, `ok +mock`)},
		"a worried doctor":   {[]string{"doctor", "--backends=gloo", "--python=/absent"}, ends(3, `missing +gloo +cannot run Python.*install`)},
	} {
		t.Run(name, func(t *testing.T) {
			// It needs no Go, no source and no settings file.
			program := binary(t)
			t.Chdir(t.TempDir())
			NewWithT(t).Expect(testenv.Run(t, []string{"PATH=", "ALLCHECK_CONFIG="}, program, tc.args...)).To(tc.want)
		})
	}
}
