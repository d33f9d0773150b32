package finding

import (
	"errors"
	"fmt"
	"io"
	"testing"

	. "github.com/onsi/gomega"
)

func TestFoldJoinsOnlyWhatDiffersInItsRanks(t *testing.T) {
	g := NewWithT(t)
	by := func(rank int, text string) error { return By(fmt.Errorf("rank %d%s: %w", rank, text, io.EOF), rank) }
	folded := Fold([]error{by(2, " read"), errors.New("no rank"), by(0, " read"), by(3, " wrote"), by(1, " read"), By(errors.New("a deadlock"), 4)})
	g.Expect(errors.Join(folded...)).To(MatchError("ranks 0-2 read: EOF\nno rank\nrank 3 wrote: EOF\na deadlock"))
	g.Expect(folded[0]).To(And(MatchError(io.EOF), HaveField("AtFault", []int{0, 1, 2})))
}
