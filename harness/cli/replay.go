package cli

import (
	"os"
	"os/exec"
	"slices"

	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/internal/settings"
)

func (p Program) replayCommand(replay driver.Replay) string {
	starter := driver.ShellLine(replay.Mock, replay.Launcher)
	if replay.MockIsPerTask {
		starter = driver.ShellLine(replay.Launcher, replay.Mock)
	}
	return driver.ShellLine(replay.Environment, starter, p.commandWord(), "run", replay.Flags, "--focus", replay.Focus)
}

// commandWord starts this program from any folder: it is its name if the PATH leads to it, and otherwise its path.
func (p Program) commandWord() string {
	executable, err := os.Executable()
	if err != nil {
		return driver.ShellWord(p.Name)
	}
	if onPath, err := exec.LookPath(p.Name); err == nil && driver.IsSameFile(onPath, executable) {
		return driver.ShellWord(p.Name)
	}
	return driver.ShellWord(executable)
}

// mockCommandLine starts a program on the same mock machine again, but writes no reports.
func (p Program) mockCommandLine(s *settings.Settings, allowLeaks bool) string {
	words := []string{p.commandWord(), "mock"}
	values := s.Map()
	for _, key := range settings.Keys {
		value := values[key.Name]
		if !slices.Contains(mockKeys, key.Name) || key.IsPerRun || value == key.Default {
			continue
		}
		words = append(words, "--"+key.Flag())
		if !key.IsSwitch() {
			words = append(words, driver.ShellWord(value))
		}
	}
	if allowLeaks {
		words = append(words, "--allow-leaks")
	}
	return driver.ShellLine(append(words, "--"+settings.ConfigFlag, os.DevNull, "--")...)
}
