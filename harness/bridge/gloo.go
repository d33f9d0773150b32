// Package bridge has the backends whose library lives in Python. Each rank
// starts one helper process, from source that is embedded in the executable.
package bridge

import (
	"context"
	"os"
	"runtime"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// startUp allows for many ranks importing torch at once, from a slow disk.
const startUp = 2 * time.Minute

// Gloo returns the backend "gloo": torch.distributed's Gloo, on host memory.
// It runs only when named, with the interpreter that the python setting gives.
func Gloo() ccl.Backend {
	return ccl.Backend{Name: "gloo", OnRequest: true, StartUp: startUp, Open: func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
		return open(ctx, seat, environment(seat))
	}}
}

// environment lists defaults, which the user's own variables override.
func environment(seat ccl.Seat) []string {
	env := []string{"OMP_NUM_THREADS=1", "PYTHONUNBUFFERED=1", "PYTHONFAULTHANDLER=1"}
	if seat.LocalSize == seat.Size { // Gloo would otherwise listen on the host's public address
		loopback := "lo"
		if runtime.GOOS == "darwin" {
			loopback = "lo0"
		}
		env = append(env, "GLOO_SOCKET_IFNAME="+loopback)
	}
	return append(env, os.Environ()...)
}
