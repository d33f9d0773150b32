package dropin

import (
	"os"
	"strconv"

	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// environment returns what leads a program to the libraries, and tells those of the machine.
func (m *machine) environment(libraries string) []string {
	searchPath := libraries
	if earlier := os.Getenv("LD_LIBRARY_PATH"); earlier != "" {
		searchPath += ":" + earlier
	}
	silence := m.settings.Timeout + m.timing.HubGrace
	return []string{
		"LD_LIBRARY_PATH=" + searchPath,
		faults.Variable + "=" + m.settings.Mock.Fault,
		wire.GPUsVariable + "=" + strconv.Itoa(m.settings.Mock.Devices),
		wire.SilenceVariable + "=" + strconv.Itoa(int(silence.Seconds())),
	}
}
