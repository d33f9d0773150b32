package proc

import (
	"os"
	"os/exec"
	"syscall"
)

// Group is a child that leads a process group of its own. When the child ends, the rest of its group is killed.
type Group struct {
	pid int
	// ended is closed once the leader is reaped and exit is set.
	ended chan struct{}
	exit  Exit
}

// startGroup starts the command as the leader of a new group, which the janitor watches for as long as the leader lives.
func startGroup(cmd *exec.Cmd, j *janitor) (*Group, error) {
	attributesOf(cmd).Setpgid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	group := &Group{pid: cmd.Process.Pid, ended: make(chan struct{})}
	j.watch(group.pid)
	go func() {
		_ = cmd.Wait() // the state says how it ended
		group.Signal(syscall.SIGKILL)
		j.forget(group.pid)
		group.exit = ExitOf(cmd.ProcessState)
		close(group.ended)
	}()
	return group, nil
}

// attributesOf returns the command's system attributes, and gives it some if it has none.
func attributesOf(cmd *exec.Cmd) *syscall.SysProcAttr {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	return cmd.SysProcAttr
}

// PID is the leader's, and so the id of the group.
func (g *Group) PID() int { return g.pid }

// Ended reports whether the leader has been reaped.
func (g *Group) Ended() bool {
	select {
	case <-g.ended:
		return true
	default:
		return false
	}
}

// Wait waits for the leader to end, and says how it did. Any number of goroutines may call it.
func (g *Group) Wait() Exit {
	<-g.ended
	return g.exit
}

// Signal signals the whole group. It does nothing once the leader has ended, since the id may then be another's.
func (g *Group) Signal(sig syscall.Signal) {
	if !g.Ended() {
		signal(-g.pid, sig)
	}
}

// KillOwnGroup kills the process group that this process leads, and so this process too. It returns only if this process leads none.
func KillOwnGroup() { signal(-os.Getpid(), syscall.SIGKILL) }
