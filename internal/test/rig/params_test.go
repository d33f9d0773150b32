//go:build linux && cgo && !race

package rig

import (
	"regexp"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

var (
	answerLine = regexp.MustCompile(`(?m)^=> .*$`)
	// dumpEntry leaves out what only NCCL says of a parameter: its flags, description and default.
	dumpEntry = regexp.MustCompile(`(?m)^(NCCL_\w+ \(.+?\)).*\n +(Current value=.* set_by=\w+)`)
)

// answersIn returns the lines that testdata/params.c printed, and then the entries of the library's dump in sorted order.
func answersIn(output string) []string {
	var entries []string
	for _, entry := range dumpEntry.FindAllStringSubmatch(output, -1) {
		entries = append(entries, entry[1]+" "+entry[2])
	}
	slices.Sort(entries)
	return append(answerLine.FindAllString(output, -1), entries...)
}

func TestTheDropInAgreesWithNCCLOnParametersAndEncryption(t *testing.T) {
	g := NewWithT(t)
	nccl := testenv.Component(t, "nccl-"+claimedRelease+"/lib/"+fileName)
	program := testenv.Compile(t, "params", append(testenv.VendorHeaders(t, claimedRelease), "testdata/params.c", "-ldl")...)
	for _, noCache := range []string{"", "ALL", "NCCL_DEBUG, NCCL_SET_THREAD_NAME"} {
		env := []string{"NCCL_NO_CACHE=" + noCache, "NCCL_SOCKET_IFNAME=lo", "NCCL_RAS_ENABLE=0", "NCCL_IB_DISABLE=1"}
		cmd := testenv.Command(t.Context(), env, program, nccl)
		cmd.Dir = t.TempDir()
		fromNCCL, err := cmd.CombinedOutput()
		g.Expect(err).NotTo(HaveOccurred(), "%s", fromNCCL)
		// The program passes NULLs, so what the mock finds is no measure of the run.
		fromDropIn, _ := runOnMock(t, 1, env, program, fileName)

		want, got := answersIn(string(fromNCCL)), answersIn(fromDropIn)
		g.Expect(want).To(ContainElements("=> done", "NCCL_DEBUG_LEVELS (uint32_t) Current value=WARN set_by=EnvPlugin"))
		for i := range min(len(want), len(got)) {
			if got[i] != want[i] {
				t.Fatalf("with NCCL_NO_CACHE=%s\nNCCL:        %s\nthe drop-in: %s", noCache, want[i], got[i])
			}
		}
		g.Expect(got).To(HaveLen(len(want)), fromDropIn)
		t.Logf("%d answers compared", len(want))
	}
}
