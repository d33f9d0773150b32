package dropin

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// torchVariable, unless it is empty, has sitecustomize.py give PyTorch the mock's GPUs.
const torchVariable = "_ALLCHECK_MOCK_TORCH"

// environment returns what tells the libraries of the machine.
func (m *machine) environment() []string {
	silence := m.settings.Timeout + m.timing.HubGrace
	supportsTorch := "1"
	if m.settings.Mock.PlainTorch {
		supportsTorch = ""
	}
	return []string{
		torchVariable + "=" + supportsTorch,
		faults.Variable + "=" + m.settings.Mock.Fault,
		wire.GPUsVariable + "=" + strconv.Itoa(m.settings.Mock.Devices),
		wire.SilenceVariable + "=" + strconv.Itoa(int(silence.Seconds())),
	}
}

// loaderEnvironment returns the variables that make a program load the libraries. Each keeps what the program would have inherited.
func loaderEnvironment(inherited []string, libraries string) []string {
	return []string{
		"LD_LIBRARY_PATH=" + joinList(libraries, valueOf(inherited, "LD_LIBRARY_PATH")),
		"LD_PRELOAD=" + withPreloaded(valueOf(inherited, "LD_PRELOAD"), libraries),
		// The preloaded library has this as a default too, but a program's own defaults would replace that.
		"ASAN_OPTIONS=" + joinList("verify_asan_link_order=0", valueOf(inherited, "ASAN_OPTIONS")),
	}
}

// withPreloaded adds the preloaded library to a value of LD_PRELOAD, after the user's own, and in place of that of an outer run.
func withPreloaded(earlier, libraries string) string {
	entries := strings.FieldsFunc(earlier, func(r rune) bool { return r == ' ' || r == ':' })
	entries = slices.DeleteFunc(entries, func(entry string) bool { return filepath.Base(entry) == preloaded })
	if strings.Contains(libraries, " ") {
		return joinList(append(entries, preloaded)...) // the list cannot hold a space, and LD_LIBRARY_PATH leads to the name
	}
	return joinList(append(entries, filepath.Join(libraries, preloaded))...)
}

// joinList joins those that are not empty with colons.
func joinList(entries ...string) string {
	return strings.Join(slices.DeleteFunc(entries, func(entry string) bool { return entry == "" }), ":")
}

// valueOf returns a variable's last value, which is the one that a program gets.
func valueOf(environment []string, variable string) string {
	for _, entry := range slices.Backward(environment) {
		if value, isIt := strings.CutPrefix(entry, variable+"="); isIt {
			return value
		}
	}
	return ""
}
