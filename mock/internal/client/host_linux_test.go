package client

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/server"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

const hubVariable = "TEST_SERVES_A_HUB"

// TestMain makes a copy of the test a hub, with few descriptors, that lasts until its input ends.
func TestMain(m *testing.M) {
	if os.Getenv(hubVariable) == "" {
		m.Run()
		return
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 16, Max: 16}); err != nil {
		panic(err)
	}
	listener, err := server.New(model.Config{}, timing.Default().Hub).Serve()
	if err != nil {
		panic(err)
	}
	fmt.Println(listener.Address())
	_, _ = io.ReadAll(os.Stdin)
}

// startHub returns a hub in another process, and its address.
func startHub(t *testing.T) (*os.Process, string) {
	g := NewWithT(t)
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), hubVariable+"=1")
	g.Expect(cmd.StdinPipe()).Error().To(Succeed())
	output, err := cmd.StdoutPipe()
	g.Expect(err).To(Succeed())
	g.Expect(cmd.Start()).To(Succeed())
	t.Cleanup(func() { _ = cmd.Wait() })
	address, err := bufio.NewReader(output).ReadString('\n')
	g.Expect(err).To(Succeed())
	return cmd.Process, strings.TrimSpace(address)
}

func TestAHubWithNoDescriptorSaysSoAndServesOn(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	_, address := startHub(t)
	var clients []Client
	dial := func() error {
		c, err := Dial(t.Context(), address, wire.Hello{Token: int64(len(clients))}, time.Minute, timing.Default().Hub)
		if err == nil {
			clients = append(clients, c)
			t.Cleanup(func() { _ = c.Close() })
		}
		return err
	}
	g.Eventually(dial, time.Minute, time.Millisecond).ShouldNot(Succeed())
	for range 3 {
		g.Expect(dial()).To(And(MatchError(ccl.ErrUnavailable), MatchError(MatchRegexp(`too many open files: raise .*ulimit -n`))))
	}
	g.Expect(clients[0].Do(t.Context(), wire.Alloc{Size: wire.ShareFrom})).Error().To(Succeed(), "a buffer need not be shared")
	g.Expect(clients[0].Close()).To(Succeed())
	g.Eventually(dial, time.Minute, time.Millisecond).Should(Succeed())
}

func TestAWaitLeavesOutTheTimeForWhichTheHubWasStopped(t *testing.T) {
	t.Parallel()
	const timeout = time.Second
	g := NewWithT(t)
	hub, address := startHub(t)
	times := timing.Default().Hub
	times.Silence = timeout / 2
	var ranks [2]fixture
	for rank := range ranks {
		c, err := Dial(t.Context(), address, wire.Hello{Token: int64(rank), JobRank: rank}, timeout, times)
		g.Expect(err).To(Succeed())
		defer c.Close()
		ranks[rank] = fixture{Gomega: g, Client: c}
	}
	id := ranks[0].create(wire.NewID{})
	comm := ranks[0].create(wire.Connect{ID: id, Size: 2})
	g.Expect(hub.Signal(syscall.SIGSTOP)).To(Succeed())
	g.Eventually(proc.Stopped, time.Minute).WithArguments(hub.Pid).Should(BeTrue())
	formed := make(chan error, 1)
	go func() { formed <- ranks[0].do(wire.AwaitComm{Comm: comm}) }()
	time.Sleep(2 * timeout)
	g.Expect(hub.Signal(syscall.SIGCONT)).To(Succeed())
	time.Sleep(timeout / 20)
	ranks[1].create(wire.Connect{ID: id, Rank: 1, Size: 2, GPU: 1})
	g.Expect(<-formed).To(Succeed())
}
