package foreign_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/format"

	"github.com/allcheck/allcheck/harness/internal/foreign"
	"github.com/allcheck/allcheck/internal/test/golden"
)

func TestAnAssertionReadsWithoutGomega(t *testing.T) {
	defer format.UnregisterCustomFormatter(format.RegisterCustomFormatter(foreign.FormatError))
	type link struct {
		Name string
		Up   bool
		Err  error
	}
	closed := fmt.Errorf("sync: %w", os.ErrClosed)
	mismatch := errors.New("ranks disagree\n  rank 0  barrier()\n\n  rank 1  finished")
	allocate := func(err error) (int, error) { return 0, err }
	cases := []struct {
		name   string
		assert func(g Gomega)
	}{
		{"an error", func(g Gomega) { g.Expect(closed).NotTo(HaveOccurred()) }},
		{"an error with a description", func(g Gomega) { g.Expect(closed).NotTo(HaveOccurred(), "reading the baseline") }},
		{"an error of several lines", func(g Gomega) { g.Expect(mismatch).To(Succeed()) }},
		{"an error beside a value", func(g Gomega) { g.Expect(allocate(mismatch)).To(Equal(1)) }},
		{"an error that repeats itself", func(g Gomega) { g.Expect(errors.Join(closed, closed)).To(Succeed()) }},
		{"the wrong error", func(g Gomega) { g.Expect(closed).To(MatchError(os.ErrExist)) }},
		{"no error", func(g Gomega) { g.Expect(allocate(nil)).Error().To(HaveOccurred()) }},
		{"numbers", func(g Gomega) { g.Expect(3).To(BeNumerically("<", 2.5)) }},
		{"numbers that differ in type", func(g Gomega) { g.Expect(int32(1)).To(Equal(1)) }}, //nolint:ginkgolinter // it is meant to fail
		{"a length", func(g Gomega) { g.Expect(make([]int, 3, 4)).To(HaveLen(4)) }},
		{"a text", func(g Gomega) { g.Expect(`File "<string>"`).NotTo(ContainSubstring("<string>")) }},
		{"a text of several lines", func(g Gomega) { g.Expect("one\ntwo").To(BeEmpty()) }},
		{"mixed values", func(g Gomega) { g.Expect([]any{1, "two", []int{3}}).To(BeEmpty()) }},
		{"a struct", func(g Gomega) { g.Expect(&link{Name: "NVLink 0", Err: closed}).To(BeNil()) }},
		{"a field", func(g Gomega) { g.Expect(link{}).To(HaveField("Up", true)) }},
		{"missing elements", func(g Gomega) { g.Expect([]int{1}).To(ConsistOf(1, 2)) }},
	}
	var text strings.Builder
	for _, tc := range cases {
		tc.assert(NewGomega(func(message string, _ ...int) {
			fmt.Fprintf(&text, "== %s\n%s\n", tc.name, foreign.PlainAssertion(message))
		}))
	}
	golden.Failure(t, "assertions", strings.TrimSpace(text.String()))
}

func TestAMessageThatIsNotGomegasIsLeftAlone(t *testing.T) {
	const message = "correct, but too slow:\n  all-reduce <1G>: 3 GB/s\n    to be sure"
	NewWithT(t).Expect(foreign.PlainAssertion(message)).To(Equal(message))
}

func TestACrashIsFoundOnlyAtTheStartOfALine(t *testing.T) {
	g := NewWithT(t)
	before, crash := foreign.SplitAtCrash("do not panic: yet\nSIGSEGV: segmentation violation\n")
	g.Expect(before).To(Equal("do not panic: yet\n"))
	g.Expect(crash).To(Equal("SIGSEGV: segmentation violation\n"))
}

func TestAStackIsThatOfItsOwnGoroutine(t *testing.T) {
	g := NewWithT(t)
	started, release := make(chan foreign.Goroutine), make(chan struct{})
	go func() {
		started <- foreign.CurrentGoroutine()
		<-release
	}()
	other := <-started
	g.Expect(other.Stack()).To(ContainElement(HaveField("Function", HaveSuffix("ItsOwnGoroutine.func1"))))
	g.Expect(other.Stack()).NotTo(ContainElement(HaveField("Function", "testing.tRunner")))
	close(release)
	g.Eventually(other.Stack).Should(BeEmpty())
}
