package fault_test

import (
	"os"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/mock/internal/faults"
)

// That each fault is caught is what "allcheck faults" shows, in CI.
func TestTheDocsListEveryFault(t *testing.T) {
	page, err := os.ReadFile("../../docs/faults.md")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, f := range faults.Catalogue {
		NewWithT(t).Expect(string(page)).To(MatchRegexp("(?m)^\\| `%s[:`].* \\| %s.* \\| \\w+: ", f.Name, regexp.QuoteMeta(f.What)))
	}
}

func TestBadParametersAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"bitflop": "unknown fault", "bitflip:rank=-1": "whole number", "bitflip:every=0": "from 1", "slow:delay=5": "a duration",
		"bitflip:dtype=half": "want one of", "bad-link:rank=1,peer=1": "both 1", "signed-min:rank=1": "every rank",
	} {
		NewWithT(t).Expect(faults.Parse(text)).Error().To(MatchError(ContainSubstring(want)), text)
	}
	choice, err := faults.Parse(" Slow-Link: rank=3, peer=2")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(choice.Culprits()).To(Equal([]int{3, 2}))
}
