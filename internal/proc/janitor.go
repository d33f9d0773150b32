package proc

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/prometheus/procfs"
)

// janitorVariable makes a process the janitor. Its value starts the mark of every process that the janitor is to end.
const janitorVariable = "_ALLCHECK_JANITOR"

// The janitor's whole life is here, so that it runs none of the importing program's code.
func init() {
	markPrefix := os.Getenv(janitorVariable)
	if markPrefix == "" {
		return
	}
	for group := range groupsAtEOF(os.Stdin) {
		signal(-group, syscall.SIGKILL)
	}
	isMark := func(entry string) bool { return strings.HasPrefix(entry, markPrefix) }
	limitMark := limitMarkOf(markPrefix)
	isMarked := func(process procfs.Proc) bool {
		return hasLimitMark(process.PID, limitMark) || slices.ContainsFunc(environmentOf(process), isMark)
	}
	killAll(func() []int { return withDescendants(isMarked) })
	syscall.Exit(0)
}

// groupsAtEOF reads one number a line: a process group to watch, or its negative once it is gone.
// It returns the groups that are being watched when the writer closes its end or dies.
func groupsAtEOF(input io.Reader) map[int]bool {
	groups := map[int]bool{}
	lines := bufio.NewScanner(input)
	for lines.Scan() {
		// To kill, group 1 would mean every process, and group 0 the janitor's own.
		if group, _ := strconv.Atoi(lines.Text()); group > 1 {
			groups[group] = true
		} else {
			delete(groups, -group)
		}
	}
	return groups
}

// janitor is one more copy of the executable, which outlives this process just long enough to end what that left.
// A process that gets SIGKILL cannot do so itself, and neither can a child that is stopped or stuck.
type janitor struct {
	cmd *exec.Cmd
	// pipe leads to the janitor's standard input.
	pipe       *os.File
	markPrefix string
}

func startJanitor(env []string) (*janitor, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reader.Close()

	markPrefix := "_ALLCHECK_JOB_" + rand.Text() + "="
	cmd := Self()
	cmd.Env = slices.Concat(env, []string{janitorVariable + "=" + markPrefix, "GOMAXPROCS=1"})
	cmd.Stdin = reader
	attributesOf(cmd).Setsid = true // out of reach of Ctrl-C
	if err := cmd.Start(); err != nil {
		_ = writer.Close()
		return nil, err
	}
	return &janitor{cmd: cmd, pipe: writer, markPrefix: markPrefix}, nil
}

// watch and forget ignore a janitor that someone has killed: it is only the last resort.
func (j *janitor) watch(group int)  { _, _ = fmt.Fprintln(j.pipe, group) }
func (j *janitor) forget(group int) { _, _ = fmt.Fprintln(j.pipe, -group) }

// stop ends the janitor before it can see its input end, so that it kills nothing.
func (j *janitor) stop() {
	_ = j.cmd.Process.Kill()
	_ = j.cmd.Wait()
	_ = j.pipe.Close()
}

// shared is the one janitor of this process, which runs for as long as any [Supervisor] or [GuardFamily] uses it.
var shared struct {
	sync.Mutex
	janitor *janitor
	users   int
	// marks counts those that have been given out.
	marks int
}

// acquireJanitor returns the janitor, having started it if need be, and a new mark that it knows.
func acquireJanitor(env []string) (*janitor, string, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		started, err := startJanitor(env)
		if err != nil {
			return nil, "", fmt.Errorf("starting the process that cleans up after a job: %w", err)
		}
		shared.janitor = started
	}
	shared.users++
	shared.marks++
	return shared.janitor, shared.janitor.markPrefix + strconv.Itoa(shared.marks), nil
}

func releaseJanitor() {
	shared.Lock()
	defer shared.Unlock()
	shared.users--
	if shared.users == 0 {
		shared.janitor.stop()
		shared.janitor = nil
	}
}
