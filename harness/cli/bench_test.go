package cli

import (
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestEveryLineBesideTheTablesIsAComment(t *testing.T) {
	g := NewWithT(t)
	var text strings.Builder
	out := &commented{out: &text}
	for _, piece := range []string{"\n1 passed", ", 0 failed\n  mock", "\n"} {
		g.Expect(io.WriteString(out, piece)).To(Equal(len(piece)))
	}
	g.Expect(text.String()).To(Equal("#\n# 1 passed, 0 failed\n#   mock\n"))
}
