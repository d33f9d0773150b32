package console

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
)

func TestHostsAreSummedUpInAFewLines(t *testing.T) {
	job := func(hosts, failed int) (results []report.HostResult) {
		for i := range hosts {
			host := report.HostResult{Name: fmt.Sprintf("node%04d", i), Result: report.HostPassed, Reason: "80 specs passed"}
			if i < failed {
				host.Result = report.HostFailed
				host.Reason = fmt.Sprintf("GPU 0: %d ECC errors", i+2)
			}
			results = append(results, host)
		}
		return results
	}
	texts := []string{Hosts(job(1, 1)), Hosts(job(2048, 0)), Hosts(job(2048, 2)), Hosts(job(2048, 100))}
	golden.Failure(t, "hosts", strings.TrimSpace(strings.Join(texts, "\n")))

	g := NewWithT(t)
	g.Expect(Hosts(nil)).To(BeEmpty())
	forged := []report.HostResult{{Name: "a\nhost b: fail: forged", Result: report.HostPassed}}
	g.Expect(strings.Count(Hosts(forged), "\n")).To(Equal(1))
}
