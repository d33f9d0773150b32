package report

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// largestJob is the most hosts of 8 GPUs that a job may have.
const largestJob = 2048

// allSick returns a job in which every other host has 8 GPUs that are each unhealthy in a way of their own.
func allSick(hosts int) *Report {
	r := cluster(hosts)
	r.Suspects = nil
	for rank := range hosts * gpusPerHost {
		if host := rank / gpusPerHost; host%2 == 0 {
			gpu := fmt.Sprintf("GPU-%d-%d", host, rank%gpusPerHost)
			r.Suspects = append(r.Suspects, Suspect{Kind: BadRank, Rank: rank, Host: hostName(rank), GPU: gpu, Evidence: []string{fmt.Sprint(rank, " ECC errors")}})
		}
	}
	return r
}

func TestTheReportOfTheLargestJobReadsBack(t *testing.T) {
	testenv.Nightly(t)
	g := NewWithT(t)
	dir := written(t, allSick(largestJob))
	back, err := Read(dir)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(back.Hosts).To(HaveLen(largestJob))
	g.Expect(len(content(t, dir, jsonName))).To(BeNumerically("<", maxFileSize/4))
	g.Expect(len(content(t, dir, htmlName))).To(BeNumerically("<", 3<<20))
}

// BenchmarkReportsByHosts shows what each step costs for each host, which must not grow with the job.
func BenchmarkReportsByHosts(b *testing.B) {
	for _, hosts := range []int{64, largestJob} {
		r := allSick(hosts)
		dir := written(b, r)
		checkpoints, err := Begin(b.TempDir(), func() Report { return *r })
		NewWithT(b).Expect(err).NotTo(HaveOccurred())
		for _, step := range []struct {
			name string
			do   func() error
		}{
			{"judge", func() error { r.withHosts(); return nil }},
			{"accuse", func() error { new(Report).Accuse(r.Suspects...); return nil }},
			{"checkpoint", func() error { return checkpoints.save(jsonOnly) }},
			{"write", func() error { return Write(dir, r) }},
			{"read", func() error { _, err := Read(dir); return err }},
		} {
			b.Run(fmt.Sprintf("%s/%d", step.name, hosts), func(b *testing.B) {
				for b.Loop() {
					if err := step.do(); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*hosts), "µs/host")
			})
		}
	}
}
