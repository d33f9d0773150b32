package dropin

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/allcheck/allcheck/internal/proc"
)

// sizeVariables holds, for each launcher's executable, the variable in which it tells its ranks how many they are.
var sizeVariables = map[string]string{
	"orterun":         "OMPI_COMM_WORLD_SIZE",
	"prterun":         "OMPI_COMM_WORLD_SIZE",
	"prte":            "OMPI_COMM_WORLD_SIZE",
	"mpiexec.hydra":   "PMI_SIZE",
	"hydra_pmi_proxy": "PMI_SIZE",
}

// sizeVariableOf returns "" for a process that is no launcher.
func sizeVariableOf(pid int) string {
	executable, arguments := proc.Command(pid)
	if !strings.HasPrefix(executable, "python") {
		return sizeVariables[executable]
	}
	// These are the interpreter's own options, such as -u and -m.
	arguments = slices.DeleteFunc(arguments, func(argument string) bool { return strings.HasPrefix(argument, "-") })
	torchrun := []string{"torchrun", "torch.distributed.run", "torch.distributed.launch"}
	if len(arguments) > 0 && slices.Contains(torchrun, filepath.Base(arguments[0])) {
		return "WORLD_SIZE"
	}
	return ""
}

// isIdleLauncher reports whether the process is a launcher whose whole job is running as its children, or as those of its one helper.
// Until a rank exits, such a process starts no other and wakes none, though it polls.
func isIdleLauncher(pid int) bool {
	variable := sizeVariableOf(pid)
	if variable == "" {
		return false
	}
	children := proc.Children(pid)
	if len(children) == 1 && isIdleLauncher(children[0]) {
		return true
	}
	ranks, size := 0, 0
	for _, child := range children {
		// A child that has yet to run its program is still a copy of the launcher.
		theirSize, err := strconv.Atoi(proc.Variable(child, variable))
		if err == nil && sizeVariableOf(child) == "" {
			ranks++
			size = max(size, theirSize)
		}
	}
	return ranks > 0 && ranks == size
}
