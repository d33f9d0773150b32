package report

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestValuesAreCountedOutsideStrings(t *testing.T) {
	entries, fields := countValues([]byte(`{"a": [1, {"b": "[,:\"]\\", "c": [2, 3]}], "d": {}}`))
	NewWithT(t).Expect([]int{entries, fields}).To(Equal([]int{4, 4}))
}

func TestASmallReportThatWouldDecodeToAHugeOneIsRefused(t *testing.T) {
	text := `{"version": 1, "verdict": "pass", "specs": [{}` + strings.Repeat(",{}", 2*freeEntries) + "]}"
	_, err := decode([]byte(text))
	NewWithT(t).Expect(err).To(MatchError("its lists have 200001 entries, which is over the limit of 109375 for a file of its size"))
}

func TestAReportMayBeAPipeWhoseReadEndsWithTheContext(t *testing.T) {
	g := NewWithT(t)
	path := filepath.Join(t.TempDir(), "pipe")
	g.Expect(syscall.Mkfifo(path, 0o600)).To(Succeed())
	go func() { _ = os.WriteFile(path, []byte(`{"version": 1, "verdict": "pass"}`), 0) }()
	g.Expect(Read(path)).To(HaveField("Verdict", Pass))

	cause := errors.New("interrupted")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 10*time.Millisecond, cause)
	defer cancel()
	g.Expect(ReadContext(ctx, path)).Error().To(MatchError(cause))
}
