package bridge

import (
	"bytes"
	"embed"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/proc"
)

//go:embed helper/*.py
var sources embed.FS

// modules are those of the helper. Each imports only those before it.
var modules = []string{
	"allcheck_messages",
	"allcheck_wire",
	"allcheck_words",
	"allcheck_library",
	"allcheck_torch",
	"allcheck_nixl",
	"allcheck_paddle",
	"allcheck_stablehlo",
	"allcheck_jax",
	"allcheck_xla",
	"allcheck_server",
}

func source(module string) string {
	text, _ := sources.ReadFile("helper/" + module + ".py") // embedded, so it is there
	return string(text)
}

// program is what helper/bootstrap.py reads from its standard input: the name and the source of each module.
func program() []byte {
	var pairs [][2]string
	for _, module := range modules {
		pairs = append(pairs, [2]string{module, source(module)})
	}
	encoded, _ := json.Marshal(pairs) // only text
	return encoded
}

// startPython starts a helper's process, which shares this one's process group and output, and returns the socket to it.
// The caller must wait for the command.
func startPython(seat ccl.Seat, chosen choice, exitGrace time.Duration) (*exec.Cmd, net.Conn, error) {
	ours, theirs, err := proc.SocketPair()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	cmd := exec.Command(chosen.python, "-c", source("bootstrap"))
	cmd.Env = append(defaultVariables(seat, chosen.torch.Device), os.Environ()...) // the later entry counts
	cmd.Stdin = bytes.NewReader(program())
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.WaitDelay = exitGrace
	if err := cmd.Start(); err != nil {
		_ = ours.Close()
		return nil, nil, ccl.Errorf(ccl.ErrUnavailable,
			"cannot run Python (%w): install Python 3.9 or later with the backend's package, and name it in the python setting", err)
	}
	return cmd, ours, nil
}

// defaultVariables are those that a helper has unless the user has set them.
func defaultVariables(seat ccl.Seat, torchDevice string) []string {
	env := []string{"OMP_NUM_THREADS=1", "PYTHONUNBUFFERED=1", "PYTHONFAULTHANDLER=1", "GLOG_minloglevel=1", "NIXL_LOG_LEVEL=WARN"}
	// JAX would take most of a GPU's memory at once, and have a TPU's runtime report its uptime.
	env = append(env, "XLA_PYTHON_CLIENT_PREALLOCATE=false", "ENABLE_RUNTIME_UPTIME_TELEMETRY=0")
	onOneHost := seat.Address == "" || net.ParseIP(seat.Address).IsLoopback()
	switch {
	case onOneHost:
		// The libraries would otherwise listen on the host's public address.
		env = append(env, "GLOO_SOCKET_IFNAME="+loopbackInterface(), "UCX_NET_DEVICES="+loopbackInterface())
		if torchDevice == "" || torchDevice == "cpu" {
			env = append(env, "UCX_TLS=sm,tcp")
		}
	case seat.Interface != "":
		// Gloo would go by the host's name, which may resolve to loopback or not at all.
		env = append(env, "GLOO_SOCKET_IFNAME="+seat.Interface)
	}
	return env
}

func loopbackInterface() string {
	if runtime.GOOS == "darwin" {
		return "lo0"
	}
	return "lo"
}
