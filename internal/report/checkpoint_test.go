package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

// growing is a report that a test adds to, with its checkpoints.
type growing struct {
	*Checkpointer
	mu     sync.Mutex
	report Report
}

func begin(t *testing.T, dir, run string) *growing {
	c := &growing{report: Report{Run: run, Seed: 7}}
	checkpointer, err := Begin(dir, func() Report {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.report
	})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	c.Checkpointer = checkpointer
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func (c *growing) Add(spec Spec, marks ...Mark) {
	c.mu.Lock()
	c.report.Add(spec, marks...)
	c.mu.Unlock()
	if spec.Failed() {
		c.SaveNow()
	} else {
		c.SaveSoon()
	}
}

func TestBeginningClearsAwayAnEarlierRun(t *testing.T) {
	g, dir := NewWithT(t), written(t, &Report{Verdict: Pass, Specs: []Spec{{}}})
	for _, name := range []string{draftName, "mine.txt"} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), nil, 0o600)).To(Succeed())
	}
	begin(t, dir, "")
	g.Expect(names(t, dir)).To(ConsistOf(jsonName, junitName, htmlName, "mine.txt"))
	g.Expect(os.ReadFile(filepath.Join(dir, junitName))).To(ContainSubstring("the run was cut short"))
	g.Expect(Read(dir)).To(And(HaveField("Verdict", Partial), HaveField("ExitStatus", verdict.NoRun), HaveField("Specs", BeEmpty())))
}

func TestAFailureIsSavedAtOnceAndAPassSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, dir := NewWithT(t), t.TempDir()
		c := begin(t, dir, "")
		c.Add(Spec{Outcome: verdict.Passed})
		time.Sleep(c.timing.CheckpointInterval - time.Nanosecond)
		synctest.Wait()
		g.Expect(Read(dir)).To(HaveField("Specs", BeEmpty()))
		time.Sleep(time.Nanosecond)
		synctest.Wait()
		g.Expect(Read(dir)).To(HaveField("Specs", HaveLen(1)))

		c.Add(Spec{Outcome: verdict.Passed})
		c.Add(Spec{Outcome: verdict.Failed})
		g.Expect(Read(dir)).To(And(HaveField("Specs", HaveLen(3)), HaveField("Verdict", Partial)))
	})
}

func TestAllThreeFilesOfACheckpointShowTheFindingOfASpecThatHasNotEnded(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	c := begin(t, dir, "")
	c.report.Ledger = &Ledger{Findings: []Finding{{ExitStatus: verdict.Fail, Spec: "sums", Outcome: verdict.Failed, Message: "3 elements wrong"}}}
	c.SaveNow()
	g.Expect(Read(dir)).To(And(HaveField("Verdict", Partial), HaveField("ExitStatus", verdict.Fail)))
	for _, name := range []string{jsonName, junitName, htmlName} {
		g.Expect(os.ReadFile(filepath.Join(dir, name))).To(ContainSubstring("3 elements wrong"), name)
	}
}

func TestAWriterGivesUpOnAFolderThatStaysLocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, dir := NewWithT(t), t.TempDir()
		unlock, err := folderAt(dir).lock()
		g.Expect(err).NotTo(HaveOccurred())
		err = Write(dir, &Report{Verdict: Pass})
		g.Expect(err).To(HaveOccurred())
		golden.Failure(t, "folder-locked", strings.ReplaceAll(err.Error(), dir, "out"))

		time.AfterFunc(time.Second, unlock)
		g.Expect(Write(dir, &Report{Verdict: Pass})).To(Succeed())
	})
}

func TestACheckpointComesBackWholeAfterItsFolderIsRemoved(t *testing.T) {
	g, dir := NewWithT(t), filepath.Join(t.TempDir(), "out")
	c := begin(t, dir, "")
	c.Add(Spec{Outcome: verdict.Failed})
	g.Expect(os.RemoveAll(dir)).To(Succeed())
	c.Add(Spec{Outcome: verdict.Failed})
	g.Expect(Read(dir)).To(HaveField("Specs", HaveLen(2)))
}

// Each checkpointer opens the folder for itself, so the lock sets them apart as it does processes.
func TestTheProcessesOfOneRunShareTheFile(t *testing.T) {
	const processes, specs = 4, 12
	g, dir := NewWithT(t), t.TempDir()
	first := begin(t, dir, "one run")
	var want []Spec
	var running sync.WaitGroup
	for p := range processes {
		var own []Spec
		for i := range specs {
			own = append(own, Spec{Text: fmt.Sprint(p, i), Outcome: []verdict.Outcome{verdict.Failed, verdict.Passed}[i%2]})
		}
		want = append(want, own...)
		c := begin(t, dir, "one run")
		running.Go(func() {
			for _, spec := range own {
				c.Add(spec, Mark{Figures: []Figure{{}}, Suspects: []Suspect{{Kind: BadRank, Rank: p % 2}}})
				if _, err := Read(dir); err != nil {
					t.Errorf("a reader saw half a file: %v", err)
				}
			}
			if err := c.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	g.Expect(Read(dir)).To(And(HaveField("Specs", ConsistOf(want)), HaveField("Figures", HaveLen(processes*specs)), HaveField("Suspects", HaveLen(2))))

	late := begin(t, dir, "one run")
	g.Expect(first.Finish(Report{Verdict: Fail, Specs: want[:1]})).To(Succeed())
	late.Add(Spec{Outcome: verdict.Failed})
	g.Expect(Read(dir)).To(And(HaveField("Verdict", Fail), HaveField("Specs", HaveLen(1))))
	g.Expect(names(t, dir)).To(ConsistOf(jsonName, junitName, htmlName))
}

func TestWithoutAFolderNothingHappens(t *testing.T) {
	var c *Checkpointer
	c.SaveNow()
	c.SaveSoon()
	NewWithT(t).Expect([]error{c.Close(), c.Finish(Report{})}).To(HaveEach(Succeed()))
}
