package driver

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/internal/settings"
)

func TestATaskThatLosesTheFirstReplacesOnlyAnEarlierRunsPass(t *testing.T) {
	g := NewWithT(t)
	given := settings.Settings{ReportDir: t.TempDir()}
	path := filepath.Join(given.ReportDir, "report.json")
	g.Expect(os.WriteFile(path, []byte(`{"version": 1, "verdict": "pass"}`), 0o600)).To(Succeed())

	g.Expect(os.Chtimes(path, time.Time{}, processStart.Add(time.Second))).To(Succeed())
	g.Expect(withOnlyPassesToReplace(given, &fixtures.Loss{}).ReportDir).To(BeEmpty())
	g.Expect(withOnlyPassesToReplace(given, os.ErrDeadlineExceeded).ReportDir).To(Equal(given.ReportDir), "the first task was never met")

	g.Expect(os.Chtimes(path, time.Time{}, processStart.Add(-time.Second))).To(Succeed())
	g.Expect(withOnlyPassesToReplace(given, &fixtures.Loss{}).ReportDir).To(Equal(given.ReportDir))
}
