package ranklist_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/ranklist"
)

func TestFormat(t *testing.T) {
	g := NewWithT(t)
	g.Expect(ranklist.Format(3, 3)).To(Equal("rank 3"))
	g.Expect(ranklist.Format(7, 0, 1, 2, 4, 5, 6, 9)).To(Equal("ranks 0-2,4-7,9"))
	g.Expect(ranklist.Format(0, 2, 4, 6, 8, 10, 12, 14, 16, 18)).To(Equal("ranks 0,2,4,6,8,10,12,14 and 2 more"))
}

func TestTableFoldsAndAligns(t *testing.T) {
	NewWithT(t).Expect(ranklist.Table(map[int]string{0: "a", 1: "a", 2: "b", 3: "a"})).
		To(Equal("  ranks 0-1,3  a\n  rank 2       b"))
}

func TestTableStaysShortWhenEveryRankDiffers(t *testing.T) {
	byRank := map[int]string{}
	for rank := range 256 {
		byRank[rank] = fmt.Sprint(rank)
	}
	NewWithT(t).Expect(strings.Split(ranklist.Table(byRank), "\n")).
		To(And(HaveLen(8), ContainElement("  ranks 7-255  (249 more variants)")))
}
