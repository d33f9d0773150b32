package proc

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
)

func TestCopiesThatCannotFitAreRefusedWithTheCure(t *testing.T) {
	g := NewWithT(t)
	g.Expect(checkRoom(60, 10, 70)).To(Succeed())
	g.Expect(ExplainShortage(checkRoom(60, 11, 70))).To(MatchError(MatchRegexp(`about 60 threads, and the user has 11 .*"ulimit -u"`)))
	if Alive(os.Getpid()) {
		g.Expect(threadsOfUser()).To(BeNumerically(">", 1))
	}
}
