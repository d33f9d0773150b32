package proc

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/allcheck/allcheck/internal/awake"
)

// Supervisor runs children, and sees to it that they and their descendants end with [Supervisor.End] or with this process, however that dies.
//
// Each child leads a process group, and carries a mark in its environment by which its descendants are found even after setsid.
// One that both leaves its group and clears its environment escapes. Without /proc, only the groups are ended.
// Its methods are for one goroutine at a time.
type Supervisor struct {
	janitor *janitor
	mark    string
	release func()
	groups  []*Group
}

// NewSupervisor returns a supervisor with no children. The caller must call [Supervisor.End].
// If no other supervisor is at work, it starts the janitor: a copy of this executable, which gets the environment env.
func NewSupervisor(env []string) (*Supervisor, error) {
	j, mark, err := acquireJanitor(env)
	if err != nil {
		return nil, err
	}
	return &Supervisor{janitor: j, mark: mark, release: sync.OnceFunc(releaseJanitor)}, nil
}

// Start starts the command as the leader of a process group. The supervisor waits for it: the caller must not call cmd.Wait.
func (s *Supervisor) Start(cmd *exec.Cmd) (*Group, error) {
	if cmd.Env == nil {
		cmd.Env = os.Environ()
	}
	cmd.Env = append(slices.Clip(cmd.Env), s.mark)
	group, err := startGroup(cmd, s.janitor)
	if err != nil {
		return nil, err
	}
	s.groups = append(s.groups, group)
	return group, nil
}

// End sends SIGTERM to every group, and SIGKILL to those that are left after termGrace. It waits up to killGrace for them,
// and then kills every marked descendant. [Group.Ended] tells of a leader that has outlived all that.
func (s *Supervisor) End(termGrace, killGrace time.Duration) {
	if !s.signalAndWait(syscall.SIGTERM, termGrace) {
		s.signalAndWait(syscall.SIGKILL, killGrace)
	}
	killMarked(func(entry string) bool { return entry == s.mark })
	s.release()
}

func (s *Supervisor) signalAndWait(sig syscall.Signal, limit time.Duration) (allEnded bool) {
	for _, group := range s.groups {
		group.Signal(sig)
	}
	return awaitAll(s.groups, limit)
}

func awaitAll(groups []*Group, limit time.Duration) (allEnded bool) {
	waiting, cancel := awake.WithTimeout(context.Background(), limit, context.DeadlineExceeded)
	defer cancel()
	for _, group := range groups {
		select {
		case <-group.ended:
		case <-waiting.Done():
			return false
		}
	}
	return true
}
