package proc

import (
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestAnExitIsWordedAsAShellWouldCountIt(t *testing.T) {
	g := NewWithT(t)
	exitOf := func(script string) Exit {
		cmd := exec.Command("sh", "-c", script)
		_ = cmd.Run() // the state says how it ended
		return ExitOf(cmd.ProcessState)
	}
	exited := exitOf("exit 3")
	g.Expect(exited.String()).To(Equal("exited with status 3"))
	g.Expect(exited.ShellStatus()).To(Equal(3))
	killed := exitOf("kill -KILL $$")
	g.Expect(killed.String()).To(Equal("was killed by SIGKILL"))
	g.Expect(killed.ShellStatus()).To(Equal(137))

	g.Expect(ExitOf(nil)).To(Equal(Exit{Code: -1}))
	g.Expect(Exit{Code: -1, Signal: 900}.String()).To(Equal("was killed by signal 900"))
}

func TestOnlyTheChildThatIsHandedASocketHasIt(t *testing.T) {
	g := NewWithT(t)
	ours, theirs, err := SocketPair()
	g.Expect(err).NotTo(HaveOccurred())
	defer ours.Close()
	bystander := exec.Command("sleep", "60")
	g.Expect(bystander.Start()).To(Succeed())
	defer func() {
		_ = bystander.Process.Kill()
		_ = bystander.Wait()
	}()

	child := exec.Command("sh", "-c", "echo hello >&3")
	child.ExtraFiles = []*os.File{theirs}
	g.Expect(child.Run()).To(Succeed())
	descriptor := int(theirs.Fd())
	g.Expect(IsSocket(descriptor)).To(BeTrue())
	g.Expect(theirs.Close()).To(Succeed())
	g.Expect(IsSocket(descriptor)).To(BeFalse())

	g.Expect(ours.SetDeadline(time.Now().Add(30 * time.Second))).To(Succeed())
	g.Expect(io.ReadAll(ours)).To(BeEquivalentTo("hello\n"))
}

func TestAPrivateSocketKnowsItsOwner(t *testing.T) {
	g := NewWithT(t)
	listener, err := ListenPrivate("allcheck-test-")
	g.Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	client, err := net.Dial("unix", listener.Addr().String())
	g.Expect(err).NotTo(HaveOccurred())
	defer client.Close()
	conn, err := listener.AcceptUnix()
	g.Expect(err).NotTo(HaveOccurred())

	pid, isOwner := Peer(conn)
	g.Expect(pid).To(BeElementOf(os.Getpid(), 0))
	g.Expect(isOwner).To(BeTrue())

	g.Expect(conn.Close()).To(Succeed())
	_, isOwner = Peer(conn)
	g.Expect(isOwner).To(BeFalse(), "where the kernel does not say")
}

func TestTheJanitorKillsOnlyGroupsThatAreStillWatched(t *testing.T) {
	NewWithT(t).Expect(groupsAtEOF(strings.NewReader("10\n11\n-10\n1\n0\nnonsense\n"))).To(Equal(map[int]bool{11: true}))
}

func TestTheWaitForGroupsHasOneLimitForAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		slow := &Group{ended: make(chan struct{})}
		stuck := &Group{ended: make(chan struct{})}
		time.AfterFunc(time.Second, func() { close(slow.ended) })
		start := time.Now()
		g.Expect(awaitAll([]*Group{slow, stuck}, time.Minute)).To(BeFalse())
		g.Expect(time.Since(start)).To(Equal(time.Minute))
		g.Expect(awaitAll([]*Group{slow}, time.Minute)).To(BeTrue())
	})
}

// startScript returns once the script has printed something.
func startScript(t *testing.T, start func(*exec.Cmd) error, script string) {
	g := NewWithT(t)
	reader, writer, err := os.Pipe()
	g.Expect(err).NotTo(HaveOccurred())
	defer reader.Close()
	cmd := exec.Command("sh", "-c", script)
	cmd.Stdout = writer
	g.Expect(start(cmd)).To(Succeed())
	g.Expect(writer.Close()).To(Succeed())
	g.Expect(reader.Read(make([]byte, 1))).To(Equal(1))
}

func TestASupervisorAsksBeforeItKills(t *testing.T) {
	for name, tc := range map[string]struct {
		script    string
		termGrace time.Duration
		want      syscall.Signal
	}{
		"a child that obeys":   {script: "echo; exec sleep 60", termGrace: time.Minute, want: syscall.SIGTERM},
		"one that ignores you": {script: "trap '' TERM; echo; exec sleep 60", termGrace: time.Millisecond, want: syscall.SIGKILL},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			supervisor, err := NewSupervisor(os.Environ())
			g.Expect(err).NotTo(HaveOccurred())
			var group *Group
			startScript(t, func(cmd *exec.Cmd) (err error) {
				group, err = supervisor.Start(cmd)
				return err
			}, tc.script)
			g.Expect(group.Ended()).To(BeFalse())
			g.Expect(syscall.Getpgid(group.PID())).To(Equal(group.PID()))

			supervisor.End(tc.termGrace, time.Minute)
			g.Expect(group.Ended()).To(BeTrue())
			g.Expect(group.Wait()).To(Equal(Exit{Code: -1, Signal: tc.want}))
		})
	}
}
