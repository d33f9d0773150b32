// Package bridge has the backends whose library lives in Python. Each rank
// starts one helper process, from source that is embedded in the executable.
//
// They run only when named, with the interpreter that the python setting gives. Each learns
// its capabilities from the library, and lists what it emulates. None does any arithmetic.
package bridge

import (
	"context"
	"net"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// startUp allows for many ranks importing a framework at once, from a slow disk.
const startUp = 2 * time.Minute

// Gloo returns the backend "gloo": torch.distributed's Gloo, on host memory.
func Gloo() ccl.Backend {
	gloo := backend("gloo", "torch")
	open := gloo.Open
	gloo.MayUseGPUs, gloo.Open = false, func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
		seat.Backend, seat.Settings = "torch:gloo", ccl.Settings{"python": seat.Settings["python"]}
		return open(ctx, seat)
	}
	return gloo
}

// Torch returns the backends "torch:NAME", for any NAME that torch.distributed has registered.
// The setting torch.import names a module to import first, and torch.device the type of device.
func Torch() ccl.Backend { return backend("torch:NAME", "torch") }

// Paddle returns the backends "paddle:gloo", "paddle:nccl", "paddle:bkcl" and
// "paddle:xccl", and "paddle:auto" for the best that the installed build supports.
func Paddle() ccl.Backend { return backend("paddle:NAME", "paddle") }

// NIXL returns the backend "nixl", which has sends and recvs only. Its memory is on the host, or on the torch.device.
func NIXL() ccl.Backend { return backend("nixl", "nixl") }

func backend(name, library string) ccl.Backend {
	return ccl.Backend{Name: name, OnRequest: true, MayUseGPUs: true, StartUp: startUp, Open: func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
		_, member, _ := strings.Cut(seat.Backend, ":")
		return open(ctx, seat, fields{
			"library": library, "name": member, "settings": fields{"torch.device": seat.Settings["torch.device"], "torch.import": seat.Settings["torch.import"]},
			"timeout": seat.Timeout.Seconds(), "rank": seat.Rank, "size": seat.Size, "local_rank": seat.LocalRank, "local_size": seat.LocalSize,
			"address": seat.Address,
		})
	}}
}

// environment lists defaults, which the user's own variables override.
func environment(seat ccl.Seat) []string {
	env := []string{"OMP_NUM_THREADS=1", "PYTHONUNBUFFERED=1", "PYTHONFAULTHANDLER=1", "GLOG_minloglevel=1", "NIXL_LOG_LEVEL=WARN"}
	if seat.Address == "" || net.ParseIP(seat.Address).IsLoopback() { // the libraries would otherwise listen on the host's public address
		loopback := "lo"
		if runtime.GOOS == "darwin" {
			loopback = "lo0"
		}
		env = append(env, "GLOO_SOCKET_IFNAME="+loopback, "UCX_NET_DEVICES="+loopback)
		if device := seat.Settings["torch.device"]; device == "" || device == "cpu" {
			env = append(env, "UCX_TLS=sm,tcp")
		}
	} else if seat.Interface != "" { // Gloo would go by the host's name, which may resolve to loopback or not at all
		env = append(env, "GLOO_SOCKET_IFNAME="+seat.Interface)
	}
	return append(env, os.Environ()...)
}
