package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/golden"
)

// readSound writes and reads the folder's report.json, with these fields after its version.
func readSound(t *testing.T, dir, fields string) error {
	NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, jsonName), []byte(`{"version": 1, `+fields+`}`), 0o600)).To(Succeed())
	_, err := ReadSound(t.Context(), dir)
	return err
}

func TestAReportThatContradictsItselfIsDamaged(t *testing.T) {
	const pass = `"verdict": "pass", "specs": [{"outcome": "passed"}]`
	dir := t.TempDir()
	g := NewWithT(t)
	var refusals []string
	for _, fields := range []string{
		pass + `, "exit_status": 4`,
		pass + `, "misuse": [{"kind": "leak"}]`,
		pass + `, "program": {"exit_status": 9}`,
		pass + `, "ledger": {"findings": [{"exit_status": 1}]}`,
		pass + `, "ledger": {"entries": [{"kind": "floor", "name": "all-reduce=200", "state": "not checked"}]}`,
		pass + `, "figures": [null]`,
		pass + `, "pairs": [{"what": "all-reduce", "ranks": 2, "gbps": -1}]`,
		`"verdict": "pass", "specs": [{"outcome": "passed"}, {}]`,
		`"verdict": "pass", "specs": [{"outcome": "passed"}, {"text": "a spec", "outcome": "too slow"}]`,
		`"verdict": "pass", "specs": [{"outcome": "skipped"}]`,
		`"verdict": "fail"`,
		`"verdict": "fail", "exit_status": 1, "specs": [{"outcome": "passed"}]`,
		`"verdict": "fail", "exit_status": 4, "specs": [{"text": "a spec", "outcome": "failed"}]`,
		`"verdict": "error", "exit_status": 1`,
		`"verdict": "partial", "exit_status": 0`,
	} {
		err := readSound(t, dir, fields)
		g.Expect(err).To(HaveOccurred(), fields)
		g.Expect(Read(dir)).NotTo(BeNil(), "it may still be a baseline")
		refusals = append(refusals, strings.ReplaceAll(err.Error(), dir, "out"))
	}
	golden.Failure(t, "damaged", strings.Join(refusals, "\n"))
}

func TestWhatAReleaseCanWriteIsSound(t *testing.T) {
	dir := t.TempDir()
	for _, fields := range []string{
		`"verdict": "pass", "specs": [{"outcome": "known defect"}, {"outcome": "known to fail"}, {"outcome": "added later"}]`,
		`"verdict": "pass", "program": {"exit_status": 0}`,
		`"verdict": "pass", "pairs": [{"what": "host-to-device", "ranks": 2, "gbps": 1}]`,
		`"verdict": "fail", "exit_status": 4, "reason": "too few GPUs"`,
		`"verdict": "fail", "exit_status": 139, "program": {"exit_status": 139}`,
		`"verdict": "error", "exit_status": 3, "specs": [{"outcome": "unhealthy"}, {"outcome": "could not start"}]`,
		`"verdict": "error", "exit_status": 7, "reason": "the program that ran this one exited with status 7"`,
		`"verdict": "partial", "exit_status": 3, "specs": [{"outcome": "failed"}]`,
	} {
		NewWithT(t).Expect(readSound(t, dir, fields)).To(Succeed(), fields)
	}
}
