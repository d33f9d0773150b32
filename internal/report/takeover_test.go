package report

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/verdict"
)

func TestAnotherHostEndsTheReportsOfOneThatIsLost(t *testing.T) {
	g, first := NewWithT(t), t.TempDir()
	run := Report{Ledger: &Ledger{}, Specs: []Spec{{Text: "sums", Outcome: verdict.Passed}}}
	checkpoints, err := Begin(first, func() Report { return run })
	g.Expect(err).NotTo(HaveOccurred())
	var copies [][]byte
	checkpoints.Copy(func(content []byte) { copies = append(copies, content) })
	run.Ledger.Findings = []Finding{{ExitStatus: verdict.Fail, Spec: "gathers", Outcome: verdict.Failed, Message: "1 element wrong"}}
	checkpoints.SaveNow()
	g.Expect(copies).To(HaveLen(2))

	takeOver := func(dir string, content []byte) *Report {
		checkpoint, err := ReadCheckpoint(content)
		g.Expect(err).NotTo(HaveOccurred())
		returned, err := TakeOver(dir, checkpoint, "lost node1", []Suspect{{Kind: BadHost, Host: "node1", Evidence: []string{"lost"}}})
		g.Expect(err).NotTo(HaveOccurred())
		written, err := Read(dir)
		g.Expect(written, err).To(HaveField("ExitStatus", returned.ExitStatus))
		return written
	}
	isEnded := And(HaveField("Verdict", Partial), HaveField("Reason", "lost node1"), HaveField("Ended", Not(BeZero())),
		HaveField("Suspects", ConsistOf(HaveField("Host", "node1"))))
	hasTheFailure := And(HaveField("ExitStatus", verdict.Fail), HaveField("Specs", ContainElement(HaveField("Message", "1 element wrong"))))

	own := t.TempDir()
	g.Expect(Write(own, &Report{Verdict: Pass, Run: "an earlier one"})).To(Succeed())
	g.Expect(takeOver(own, copies[0])).To(And(isEnded, HaveField("ExitStatus", verdict.NoRun)))
	g.Expect(takeOver(t.TempDir(), copies[1])).To(And(isEnded, hasTheFailure))
	g.Expect(takeOver(first, copies[0])).To(And(isEnded, hasTheFailure), "a shared folder has a later checkpoint")
	g.Expect(takeOver(first, copies[0])).To(isEnded, "a second heir adds nothing")

	g.Expect(checkpoints.Finish(Report{Verdict: Error, Reason: "lost node3"})).To(Succeed())
	g.Expect(takeOver(first, copies[1])).To(And(HaveField("Reason", "lost node3"), HaveField("Suspects", BeEmpty())), "the first host was alive")
}
