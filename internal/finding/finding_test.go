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
	of := func(rest string, ranks ...int) error {
		return Of(ranks, fmt.Errorf("%s: %w", rest, io.EOF)).Titled("a title")
	}
	mistakes := []error{
		of(" read", 2),
		errors.New("no finding"),
		of(" read", 0),
		of(" wrote", 3),
		of(" read", 1),
		of(" read"),
		fmt.Errorf("wrapped: %w", of(" read", 5)),
		By(errors.New("rank 4 read: EOF"), 4),
	}
	folded := Fold(mistakes)
	g.Expect(folded).To(HaveExactElements(
		MatchError("ranks 0-2 read: EOF"),
		MatchError("no finding"),
		MatchError("rank 3 wrote: EOF"),
		MatchError("a process with no rank yet read: EOF"),
		MatchError("wrapped: rank 5 read: EOF"),
		MatchError("rank 4 read: EOF"),
	))
	g.Expect(folded[0]).To(And(MatchError(io.EOF), HaveField("AtFault", []int{0, 1, 2}), HaveField("Title", "a title")))
	g.Expect(mistakes[0]).To(MatchError("rank 2 read: EOF"))
	g.Expect(Title(mistakes[6])).To(Equal("a title"))
	g.Expect(Title(mistakes[1])).To(BeEmpty())
}
