package report

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

// printed returns the text of each page that Chromium prints of the report, with one space between words.
func printed(t *testing.T, r *Report) (pages []string) {
	pdftotext, err := exec.LookPath("pdftotext")
	if err != nil {
		testenv.Missing(t, "needs pdftotext on PATH")
	}
	dir := written(t, r)
	pdf := filepath.Join(dir, "report.pdf")
	runChromium(t, dir, "--no-pdf-header-footer", "--print-to-pdf="+pdf)
	text, err := exec.CommandContext(t.Context(), pdftotext, "-layout", pdf, "-").Output()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for page := range strings.SplitSeq(strings.TrimSuffix(string(text), "\f"), "\f") {
		pages = append(pages, strings.Join(strings.Fields(page), " "))
	}
	return pages
}

func TestThePagePrintsWell(t *testing.T) {
	t.Parallel()
	expectToPrintWell(t, maxLeadingRows+1)
}

func TestThePageOfTheLargestJobPrintsWell(t *testing.T) {
	testenv.Nightly(t)
	t.Parallel()
	expectToPrintWell(t, largestJob)
}

var wholeRow = regexp.MustCompile(`node\d{4} (✓ pass|✗ FAIL) [^✓✗]*?chassis CH\d{8} GPUs( \d{13}){8} NICs( \S{19}){8}`)

func expectToPrintWell(t *testing.T, hosts int) {
	g := NewWithT(t)
	r := cluster(hosts)
	for i := range 8 { // the later ones are closed on the screen, and each world widens the matrix
		r.Add(Spec{
			Text: fmt.Sprint("failure ", i), Backend: "nccl", Ranks: 3 + i, Outcome: verdict.Failed, OthersPassed: true,
			Message: strings.Repeat("line\n", 6*i) + strings.Repeat("wide ", 60) + fmt.Sprint("end-of-message-", i), Output: "what-ranks-printed",
		})
	}
	pages := printed(t, r)

	g.Expect(pages[0]).To(And(HavePrefix("Failed"), ContainSubstring("node0001 ✗ FAIL"), ContainSubstring("nodename=node0001")))
	g.Expect(pages[0]).To(MatchRegexp("report of run " + r.Run + ".* Tested by name signature date Accepted by name signature date"))
	for i, page := range pages {
		g.Expect(page).To(HaveSuffix(fmt.Sprintf("allcheck run %s page %d of %d", r.Run, i+1, len(pages))))
	}

	tableStart := slices.IndexFunc(pages, wholeRow.MatchString)
	g.Expect(tableStart).To(BeNumerically("~", 5, 4), "the pages before the table of hosts")
	before := strings.Join(pages[:tableStart], " ")
	for _, text := range []string{"end-of-message-7", "backends nccl", "spec 3, and 8 more unsupported", "Inventory"} {
		g.Expect(before).To(ContainSubstring(text))
	}
	g.Expect(before).To(MatchRegexp(`Matrix area nccl,.{0,200}\b%d\b`, hosts*gpusPerHost), "the last column is on the paper")
	g.Expect(before).NotTo(ContainSubstring("what-ranks-printed"))

	rows := 0
	for _, page := range pages[tableStart:] {
		g.Expect(page).To(HavePrefix("host result reason node"))
		rows += len(wholeRow.FindAllString(page, -1))
	}
	g.Expect(rows).To(Equal(hosts), "no row is split or clipped")
	g.Expect(len(pages[tableStart:])).To(BeNumerically("<=", 1+hosts/20))
}
