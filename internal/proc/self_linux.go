package proc

import (
	"os"
	"path/filepath"
	"strings"
)

const (
	selfImage = "/proc/self/exe"
	selfName  = "/proc/self/comm"
)

// runningImage is a path that leads to this process's executable, whatever has become of the file.
func runningImage(string) string { return selfImage }

// The kernel names a process after the path that started it, so ps would show every copy as "exe".
// This is a variable, and no init function, so that it comes before the janitor's.
var _ = restoreName()

func restoreName() error {
	name, err := os.ReadFile(selfName)
	if err != nil || strings.TrimSpace(string(name)) != filepath.Base(selfImage) || len(os.Args) == 0 {
		return err
	}
	return os.WriteFile(selfName, []byte(filepath.Base(os.Args[0])), 0)
}
