package proc

import (
	"os"
	"os/exec"
)

// Self returns a command that runs another copy of this executable, under the executable's name.
// On Linux it does so even after the file has been removed or replaced.
func Self(args ...string) *exec.Cmd {
	name, err := os.Executable()
	return &exec.Cmd{Path: runningImage(name), Args: append([]string{name}, args...), Err: err}
}

// OpenExecutable opens the file that [Self] runs.
func OpenExecutable() (*os.File, error) {
	name, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(runningImage(name))
}
