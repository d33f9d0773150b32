package proc

import (
	"crypto/rand"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// startProgram runs a script, with the mark in its environment, and returns once that has printed something.
// Its whole family is ended with the test.
func startProgram(t *testing.T, script string, files ...*os.File) (program *exec.Cmd, mark string) {
	mark = "TEST_MARK=" + rand.Text()
	startScript(t, func(cmd *exec.Cmd) error {
		program = cmd
		cmd.Env = append(os.Environ(), mark)
		cmd.ExtraFiles = files
		return cmd.Start()
	}, script)
	t.Cleanup(func() {
		EndFamily(0, mark, time.Second, time.Millisecond)
		_ = program.Wait()
	})
	return program, mark
}

func mainThread(cmd *exec.Cmd) Thread { return Thread{PID: cmd.Process.Pid, ID: cmd.Process.Pid} }

func TestAFamilyHasTheRootTheMarkedAndTheirDescendants(t *testing.T) {
	g := NewWithT(t)
	// One child has no mark, and one grandchild no parent in the family.
	program, mark := startProgram(t, "env -i sleep 60 & (sleep 60 &); echo; wait")
	stranger, _ := startProgram(t, "echo; exec sleep 60")
	root := program.Process.Pid
	// While a process is in exec, it may show no environment.
	g.Eventually(Family, "10s").WithArguments(0, mark).Should(And(HaveLen(3), ContainElement(root)))
	g.Expect(Family(root, "TEST_MARK=another")).To(ConsistOf(append(Children(root), root)))
	g.Expect(Family(0, mark[:len(mark)-1])).To(BeEmpty())

	family := Family(root, mark)
	EndFamily(root, mark, time.Minute, time.Millisecond)
	g.Eventually(func() []int { return Family(root, mark) }, "10s").Should(BeEmpty())
	g.Expect(family).NotTo(ContainElement(stranger.Process.Pid))
	g.Expect(Alive(root)).To(BeFalse(), "a zombie")
	g.Expect(Alive(stranger.Process.Pid)).To(BeTrue())
}

func TestAFamilyThatIgnoresSIGTERMIsKilled(t *testing.T) {
	g := NewWithT(t)
	program, mark := startProgram(t, "trap '' TERM; echo; exec sleep 60")
	// On a busy machine, one look may outlast so short a grace twice over.
	g.Eventually(func() bool {
		EndFamily(program.Process.Pid, mark, 20*time.Millisecond, time.Millisecond)
		return Alive(program.Process.Pid)
	}, "30s").Should(BeFalse())
	_ = program.Wait() // the state says how it ended
	g.Expect(ExitOf(program.ProcessState).Signal).To(Equal(syscall.SIGKILL))
}

func TestAThreadShowsWhatItWaitsFor(t *testing.T) {
	g := NewWithT(t)
	ours, theirs, err := SocketPair()
	g.Expect(err).NotTo(HaveOccurred())
	defer ours.Close()
	defer theirs.Close()
	program, _ := startProgram(t, "echo; read word <&3; cat <&3; :", theirs)
	thread := mainThread(program)
	g.Expect(Threads(thread.PID)).To(ConsistOf(thread))

	g.Eventually(thread.Activity, "10s").Should(And(HaveField("OnSocket", true), HaveField("Running", false)))
	g.Expect(thread.NeedsOthers()).To(BeFalse())
	sleeps := thread.Sleeps()
	g.Expect(thread.Sleeps()).To(Equal(sleeps))

	g.Expect(ours.Write([]byte("go on\n"))).Error().NotTo(HaveOccurred())
	g.Eventually(thread.NeedsOthers, "10s").Should(BeTrue(), "it waits for cat")
	g.Expect(thread.Sleeps()).To(BeNumerically(">", sleeps))

	g.Expect(ours.Close()).To(Succeed())
	g.Expect(program.Wait()).To(Succeed())
	g.Expect(thread.Activity()).To(Equal(Activity{Dead: true}))
	g.Expect(thread.NeedsOthers()).To(BeTrue())
	g.Expect(thread.Sleeps()).To(BeZero())
	g.Expect(Threads(thread.PID)).To(BeEmpty())
}

func TestAThreadThatComputesIsRunning(t *testing.T) {
	program, _ := startProgram(t, "echo; while :; do :; done")
	NewWithT(t).Eventually(mainThread(program).Activity, "10s").Should(And(HaveField("Running", true), HaveField("CPU", Not(BeZero()))))
}

func TestDescriptorsAreCountedInChildrenToo(t *testing.T) {
	g := NewWithT(t)
	file, err := os.Open(os.DevNull)
	g.Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	g.Expect(Descriptors()).To(ContainElement(int(file.Fd())))
	before, err := CountDescriptors()
	g.Expect(err).NotTo(HaveOccurred())

	const handed = 20
	var files []*os.File
	for range handed {
		files = append(files, file)
	}
	startProgram(t, "echo; exec sleep 60", files...)
	g.Expect(CountDescriptors()).To(BeNumerically(">=", before+handed))
}

func BenchmarkLookAtEveryThread(b *testing.B) {
	looks := 0
	for b.Loop() {
		for _, thread := range Threads(os.Getpid()) {
			thread.Activity()
			looks++
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(looks), "ns/thread")
}
