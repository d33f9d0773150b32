package cuda

import (
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// ncclVariable returns what NCCL will take a variable to be: its value in the environment, or else in NCCL's own settings files.
func ncclVariable(name string) string {
	if value, isSet := os.LookupEnv(name); isSet {
		return value
	}
	for _, file := range ncclSettingsFiles() {
		text, _ := os.ReadFile(file) // most machines have neither
		for line := range strings.Lines(string(text)) {
			if value, found := strings.CutPrefix(line, name+"="); found {
				return strings.TrimSpace(value)
			}
		}
	}
	return ""
}

// ncclSettingsFiles returns the user's file and then the system's, in the order in which NCCL prefers them.
func ncclSettingsFiles() []string {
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
