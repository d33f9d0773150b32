package report

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheLastWriterWaitsForThoseThatAttendAndLeavesNoFile(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	leave, err := Attend(dir)
	g.Expect(err).NotTo(HaveOccurred())
	returned := make(chan struct{})
	go func() {
		AwaitOthers(t.Context(), dir)
		close(returned)
	}()
	g.Consistently(returned).ShouldNot(BeClosed())
	leave()
	g.Eventually(returned, "1m").Should(BeClosed())
	g.Expect(os.ReadDir(dir)).To(BeEmpty())
}
