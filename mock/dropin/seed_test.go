//go:build linux

package dropin

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

func TestASeedBringsOutARaceAndReplaysIt(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/race.c")
	for _, driver := range []string{"threads", "processes"} {
		t.Run(driver, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(run(t, nil, program, driver, "wrong")).NotTo(ContainSubstring("too soon"))
			outputs := map[string]bool{}
			early := 0
			for seed := range 6 {
				settings := ccl.Settings{"seed": fmt.Sprint(seed)}
				output, err := run(t, settings, program, driver, "wrong")
				g.Expect(err).NotTo(HaveOccurred(), output)
				g.Expect(run(t, settings, program, driver, "wrong")).To(Equal(output), "seed %d", seed)
				g.Expect(run(t, settings, program, driver)).NotTo(ContainSubstring("too soon"), "the twin, with seed %d", seed)
				outputs[output] = true
				early += strings.Count(output, "too soon")
			}
			g.Expect(len(outputs)).To(BeNumerically(">", 3))
			g.Expect(early).To(BeNumerically(">", 0))
		})
	}
}
