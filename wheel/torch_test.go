//go:build linux

package wheel

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestPyTorchsTestsRunOnRanksAndUnderItsOwnLaunchers(t *testing.T) {
	t.Parallel()
	result, failures := failuresOf(t, filepath.Join(scratch, "torch"))
	expectFailures(t, failures, map[string]string{"test_wrong_counts": `(?s)ranks disagree.*all_reduce.*test_torch.py:\d+`})
	NewWithT(t).Expect(result).To(ends(1, `= 1 failed, 4 passed`))
}
