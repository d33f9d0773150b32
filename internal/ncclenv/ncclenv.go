// Package ncclenv reads NCCL's variables from where NCCL does.
package ncclenv

import (
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// Value returns what NCCL will take a variable to be: its value in the environment, or else in NCCL's own settings files.
func Value(name string) string {
	if value, isSet := os.LookupEnv(name); isSet {
		return value
	}
	for _, file := range settingsFiles() {
		text, _ := os.ReadFile(file) // most machines have neither
		for line := range strings.Lines(string(text)) {
			if value, found := strings.CutPrefix(line, name+"="); found {
				return strings.TrimSpace(value)
			}
		}
	}
	return ""
}

// settingsFiles returns the user's file and then the system's, in the order in which NCCL prefers them.
func settingsFiles() []string {
	const systemFile = "/etc/nccl.conf"
	if named := os.Getenv("NCCL_CONF_FILE"); named != "" {
		return []string{named, systemFile}
	}
	var home string
	if current, err := user.Current(); err == nil {
		home = current.HomeDir
	}
	return []string{filepath.Join(home, ".nccl.conf"), systemFile}
}
