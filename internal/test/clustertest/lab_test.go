//go:build linux

package clustertest

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// TestMain lets twice as many tests run at once as there are cores, since most of them wait for daemons. A -parallel flag overrides that.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	m.Run()
}

const token = "ALLCHECK_TOKEN=a secret of the tests"

var ends = testenv.Ends

func allcheck(t *testing.T) string { return testenv.Build(t, "./cmd/allcheck", "build") }

// needs also looks for TEST_COMPONENTS, so that a plain "go test" starts no daemon.
func needs(t *testing.T, programs ...string) {
	t.Helper()
	testenv.Component(t, "kubernetes.done")
	if exec.Command("unshare", "--net", "--uts", "true").Run() != nil {
		testenv.Missing(t, "needs the right to make network namespaces")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, "needs "+program+": run .ci/install")
		}
	}
}

// host is a network namespace with a host name. It reaches only the other hosts of its test.
type host struct {
	t             *testing.T
	name, address string
	holder        string
}

// newHosts makes node1, node2 and so on, around a bridge in a namespace of its own.
func newHosts(t *testing.T, n int) (hosts []*host) {
	t.Helper()
	needs(t, "ip", "nsenter")
	bridge := newNamespace(t, "bridge")
	bridge.do("ip link add name br0 type bridge && ip link set br0 up")
	for i := 1; i <= n; i++ {
		h := newNamespace(t, fmt.Sprint("node", i))
		h.address = fmt.Sprint("10.77.0.", i)
		bridge.do(fmt.Sprintf("ip link add name port%d type veth peer name eth0 netns %s && ip link set port%[1]d master br0 up", i, h.holder))
		h.do("ip address add " + h.address + "/24 dev eth0 && ip link set eth0 up")
		hosts = append(hosts, h)
	}
	return hosts
}

// newNamespace is held by a process that ends with its input, and so with this one however that ends.
func newNamespace(t *testing.T, name string) *host {
	g := NewWithT(t)
	holder := exec.Command("unshare", "--net", "--uts", "sh", "-ec", "hostname "+name+"; ip link set lo up; echo; exec cat")
	input, err := holder.StdinPipe()
	g.Expect(err).NotTo(HaveOccurred())
	output, err := holder.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(holder.Start()).To(Succeed())
	t.Cleanup(func() {
		_ = input.Close()
		_ = holder.Wait()
	})
	g.Expect(bufio.NewReader(output).ReadString('\n')).To(Equal("\n"))
	return &host{t: t, name: name, holder: strconv.Itoa(holder.Process.Pid)}
}

func (h *host) enter(command []string) []string {
	return append([]string{"--target", h.holder, "--net", "--uts", "--"}, command...)
}

func (h *host) do(script string) {
	h.t.Helper()
	output, err := exec.Command("nsenter", h.enter([]string{"sh", "-c", script})...).CombinedOutput()
	NewWithT(h.t).Expect(err).NotTo(HaveOccurred(), "%s: %s", script, output)
}

func (h *host) run(t *testing.T, env []string, command ...string) testenv.Result {
	t.Helper()
	return testenv.Run(t, env, "nsenter", h.enter(command)...)
}

// process is a command that runs beside the test, until that ends at the latest.
type process struct {
	t    *testing.T
	cmd  *exec.Cmd
	mark string
	done chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

func (h *host) start(t *testing.T, env []string, command ...string) *process {
	p := &process{t: t, mark: "TEST_MARK=" + rand.Text(), done: make(chan struct{})}
	p.cmd = testenv.Command(t.Context(), append(slices.Clip(env), p.mark), "nsenter", h.enter(command)...)
	p.cmd.Stdout = p
	p.cmd.Stderr = p
	release := proc.EndWithThisProcess(p.cmd)
	defer release()
	NewWithT(t).Expect(p.cmd.Start()).To(Succeed())
	go func() {
		_ = p.cmd.Wait() // the state says how it ended
		close(p.done)
	}()
	t.Cleanup(func() {
		<-p.done
		if t.Failed() {
			t.Logf("on %s, %s\n%s", h.name, command, p.printed())
		}
	})
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *process) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (p *process) wait() testenv.Result {
	p.t.Helper()
	NewWithT(p.t).Eventually(p.done, 5*time.Minute).Should(BeClosed())
	return testenv.Result{Status: p.cmd.ProcessState.ExitCode(), Output: p.printed()}
}

// family lists the living processes that have inherited its environment, and their descendants.
func (p *process) family() []int { return proc.Family(0, p.mark) }

// words splits at spaces, and puts the executable in place of "allcheck".
func words(t *testing.T, command string) []string {
	all := strings.Fields(command)
	for i, word := range all {
		if word == "allcheck" {
			all[i] = allcheck(t)
		}
	}
	return all
}

func reportIn(t *testing.T, folder string) *report.Report {
	t.Helper()
	g := NewWithT(t)
	for _, name := range []string{"report.json", "junit.xml", "report.html"} {
		g.Expect(os.ReadFile(filepath.Join(folder, name))).NotTo(ContainSubstring(strings.TrimPrefix(token, "ALLCHECK_TOKEN=")))
	}
	r, err := report.Read(folder)
	g.Expect(err).NotTo(HaveOccurred())
	return r
}

// passesOn matches the report of a job that passed, as one world of that many ranks on those hosts.
func passesOn(ranks int, hosts ...string) OmegaMatcher {
	var names []any
	for _, name := range hosts {
		names = append(names, And(HaveField("Name", name), HaveField("Libraries", Not(BeEmpty()))))
	}
	return And(
		HaveField("Verdict", report.Pass),
		HaveField("Specs", HaveEach(HaveField("Ranks", ranks))),
		HaveField("Inventory.Hosts", HaveExactElements(names...)))
}

func suspects(rank int, host string) OmegaMatcher {
	return HaveField("Suspects", ConsistOf(And(HaveField("Rank", rank), HaveField("Host", host), HaveField("Evidence", Not(BeEmpty())))))
}
