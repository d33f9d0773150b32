//go:build linux && cgo

package cuda

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/golden"
)

func TestEachKnownDefectNamesItsSourceAndItsFix(t *testing.T) {
	g := NewWithT(t)
	var descriptions []string
	for _, known := range knownDefects {
		g.Expect(known.isIn(known.first-1)).To(BeFalse(), known.what)
		g.Expect(known.isIn(known.first)).To(BeTrue(), known.what)
		g.Expect(known.isIn(newestChecked)).To(Equal(known.fixedIn == 0), known.what)
		descriptions = append(descriptions, known.describe(known.first))
	}
	golden.Failure(t, "known-defects", strings.Join(descriptions, "\n"))
}
