package proc

import (
	"os/exec"
	"slices"
)

// GuardFamily sees to it that, if this process is killed, so is the command's process and every process that descends from it.
// Unlike a [Supervisor] it leaves the command in this process's group, with its terminal, and ends nothing while this process lives.
//
// Call it before the command starts, on the goroutine that starts it, and call release on that goroutine once the command has ended.
// Until then it also guards whatever else this process starts, so it is for one command at a time.
//
// The janitor knows the processes by a mark in their environment, by a resource limit that they inherit, and by their parents.
// Only an orphan that has both cleared its environment and changed that limit escapes. Without /proc, all do.
func GuardFamily(cmd *exec.Cmd) (release func(), err error) {
	j, mark, err := acquireJanitor(cmd.Environ())
	if err != nil {
		return nil, err
	}
	cmd.Env = slices.Concat(cmd.Environ(), []string{mark})
	restoreLimit := setLimitMark(limitMarkOf(j.markPrefix))
	releaseThread := EndWithThisProcess(cmd)
	return func() {
		releaseThread()
		restoreLimit()
		releaseJanitor()
	}, nil
}
