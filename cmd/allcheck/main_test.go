package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// runBare runs the command in a folder, as on a machine with no Go, no source and no settings file.
func runBare(t *testing.T, folder string, args ...string) testenv.Result {
	inFolder := []string{"-c", `cd "$0" && exec "$@"`, folder, binary(t)}
	return testenv.Run(t, []string{"PATH=", "ALLCHECK_CONFIG="}, "/bin/sh", append(inFolder, args...)...)
}

func TestCommandsAndTheirStatuses(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		args []string
		want OmegaMatcher
	}{
		"a pass":           {[]string{"run", "--backends=mock", "--ranks=2", "--label-filter=area:ops"}, ends(0, `9 passed, 0 failed; no real GPU was tested`)},
		"nothing selected": {[]string{"run", "--backends=mock", "--focus=no such spec"}, ends(3, `no spec checked anything`)},
		"no command":       {nil, ends(2, `Exit status:`)},
		"no interpreter":   {[]string{"run", "--backends=gloo", "--python=/absent"}, ends(3, `install Python`)},
		"help":             {[]string{"run", "--help"}, ends(0, `Examples:`, `--nccl-library`)},
		"version":          {[]string{"version"}, ends(0, `^allcheck version \S+ \(go`)},
		"completion":       {[]string{"__complete", "run", "--backends", ""}, ends(0, `(?m)^nccl$`)},
		"a bash script":    {[]string{"completion", "bash"}, ends(0, `complete .* allcheck`)},
		"a healthy doctor": {[]string{"doctor", "--backends=mock"}, ends(0, `ok +mock`)},
		"a worried doctor": {[]string{"doctor", "--backends=gloo", "--python=/absent"}, ends(3, `missing +gloo +cannot run Python.*install`)},
		"too few GPUs":     {[]string{"run", "--backends=mock", "--expect-gpus=1"}, ends(4, `expect.gpus is 1, and the backends under test find 0`)},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(runBare(t, t.TempDir(), tc.args...)).To(tc.want)
		})
	}
}

func TestBadUsageIsRefusedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	NewWithT(t).Expect(os.WriteFile(filepath.Join(folder, "notes.txt"), []byte("no report"), 0o600)).To(Succeed())
	var refusals []string
	for _, tc := range []struct{ args, want string }{
		{"doctr", `(?s)Did you mean.*doctor`},
		{"run --rank=2", `unknown flag: --rank`},
		{"run --ranks=0", `--ranks: want a whole number`},
		{"run --backends=ncl", `the nearest is "nccl"`},
		{"run --label-filter=area:ops&&", `not a label filter`},
		{"run --backends=mock --mock-fault=ecc", `use "allcheck mock --mock-fault`},
		{"run --backends=mock --ranks=2 --mock-fault=bitflip:rank=2", `needs rank 2`},
		{"run --backends=mock --mock-fault=bitflip:rnak=2", `the parameters are rank`},
		{"run --backends=mock --mock-fault=bitflip:rank=4", `needs rank 4`},
		{"run --backends=mock --mock-fault=bitflip+hnag", `unknown fault "hnag"`},
		{"run --backends=mock --calls=all-reduec", `--calls: a step starts with`},
		{"run --backends=mock --sysfs=absent", `--sysfs: want the folder`},
		{"bench --backends=mock -g 2 -r 2", `there is no rank 2`},
		{"bench --backends=mock -b 8X", `want a size`},
		{"bench --backends=mock -b 1G -e 1M", `more than the largest size`},
		{"bench --backends=mock -b 8 -e 1T -i 1", `over 10000 sizes`},
		{"bench --backends=mock -d flaot", `the nearest is "float"`},
		{"bench --backends=mock allreduc", `the nearest is "all-reduce"`},
		{"bench --backends=mock --baseline absent", `no such file`},
		{"bench --backends=mock --baseline notes.txt", `not JSON`},
		{"bench --backends=mock --report-dir notes.txt/reports", `report-dir`},
		{"bench --backends=mock --expect-bandwidth reduce=fast", `positive number`},
	} {
		result := runBare(t, folder, strings.Fields(tc.args)...)
		NewWithT(t).Expect(result).To(ends(2, tc.want), tc.args)
		refusals = append(refusals, "$ allcheck "+tc.args+"\n"+result.Output)
	}
	golden.Failure(t, "bad-usage", withoutVarying(strings.Join(refusals, "\n")))
}
