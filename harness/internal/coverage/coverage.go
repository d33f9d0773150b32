// Package coverage brings the coverage counters of ranks to the profile of the program that started them.
//
// Go writes a process's counters only as it exits, to the folder in GOCOVERDIR, and a test's profile adds up all that it
// finds in the folder of -test.gocoverdir. So a rank must exit where it would have been killed, and the two folders must be one.
// A rank that gets SIGKILL, or dies in the runtime or in C, is not counted. In a program built without -cover, the package does nothing.
package coverage

import (
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/coverage"
	"sync"
	"syscall"
	"testing"

	"github.com/allcheck/allcheck/internal/proc"
)

// folderVariable tells the ranks of a test where their counters go. GOCOVERDIR is left as it is for the test's other children.
const folderVariable = "_ALLCHECK_COVER_DIR"

// CollectFromRanks makes a test's profile include the ranks that it starts from now on. The test's flags must have been parsed.
// A program that is no test needs nothing of the kind, since its ranks inherit GOCOVERDIR.
func CollectFromRanks() error {
	if testing.CoverMode() == "" {
		return nil
	}
	folder, err := profileFolder()
	if err != nil {
		return fmt.Errorf("making a folder for the ranks' coverage: %w", err)
	}
	return os.Setenv(folderVariable, folder)
}

// profileFolder returns the folder from which the test's profile will be made.
// "go test" names one. Ginkgo does not, and the test is then given one that lasts until the process has ended.
func profileFolder() (string, error) {
	setting := flag.Lookup("test.gocoverdir").Value
	if setting.String() != "" {
		return filepath.Abs(setting.String())
	}
	folder, err := proc.MkdirUntilExit("allcheck-cover-")
	if err != nil {
		return "", err
	}
	return folder, setting.Set(folder)
}

// SaveOnTermination makes a rank write its counters and exit when it gets SIGTERM, which is how its driver ends it.
// Its exit status is then the one that a shell gives for that signal. Call it again after any [signal.Reset].
func SaveOnTermination() {
	if isOn() {
		signal.Notify(terminations(), syscall.SIGTERM)
	}
}

// isOn reports whether the program was built with -cover. A test has no metadata to write until it ends.
func isOn() bool { return testing.CoverMode() != "" || coverage.WriteMeta(io.Discard) == nil }

// terminations returns the channel on which a signal makes the process exit.
var terminations = sync.OnceValue(func() chan<- os.Signal {
	if folder := os.Getenv(folderVariable); folder != "" && testing.CoverMode() != "" {
		_ = os.Setenv("GOCOVERDIR", folder) // it fails only for a value that no variable can have
	}
	signals := make(chan os.Signal, 1)
	go func() {
		<-signals
		os.Exit(128 + int(syscall.SIGTERM))
	}()
	return signals
})
