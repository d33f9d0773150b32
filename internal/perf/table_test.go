package perf_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
)

func TestTheTableHasTheColumnsOfNCCLTests(t *testing.T) {
	right := report.Figure{DType: "half", Root: -1, Bytes: 1024, Count: 128, Mean: 123456.78, AlgBW: 1234.5, BusBW: 2, Median: 1, P99: 2}
	wrong := right
	wrong.Wrong = 7
	wrong.BusBW = 4

	var out strings.Builder
	table := perf.NewTable(&out, "a heading\nof two lines")
	table.Add(perf.Row{right, wrong})
	table.Close()
	NewWithT(t).Expect(out.String()).To(Equal(`# a heading
# of two lines
#
#                                                              out-of-place                       in-place
#       size         count      type   redop    root     time   algbw   busbw  #wrong     time   algbw   busbw  #wrong
#        (B)    (elements)                               (us)  (GB/s)  (GB/s)             (us)  (GB/s)  (GB/s)` + "        " + `
        1024           128      half    none      -1   123457  1234.5    2.00       0   123457  1234.5    4.00       7
# Out of bounds values : 7 FAILED
# Avg bus bandwidth    : 3
#
#       size      type   redop  out of place, in us                      in place, in us
#                                median       p99   fastest   slowest     median       p99   fastest   slowest
#       1024      half    none     1.00      2.00      0.00      0.00       1.00      2.00      0.00      0.00
#
`))
}

func TestPairsAreAGridWhereThereIsRoom(t *testing.T) {
	printed := func(pairs ...report.Pair) string {
		var out strings.Builder
		perf.PrintPairs(&out, "a heading", pairs)
		return out.String()
	}
	g := NewWithT(t)
	g.Expect(printed(report.Pair{Ranks: 2, To: 1, GBps: 3})).To(HaveSuffix(`
# from/to       0       1
#       0       -    3.00
#       1       -       -
#
`))
	g.Expect(printed(report.Pair{Ranks: 2, GBps: 3}, report.Pair{Ranks: 2, From: 1, To: 1, GBps: 4})).To(HaveSuffix(`
#    rank       0       1
#            3.00    4.00
#
`))
	g.Expect(printed(report.Pair{Ranks: 17, To: 1, GBps: 3})).To(Equal("# a heading\n# 1 figures in GB/s: least 3.00, median 3.00, most 3.00\n#\n"))
}
