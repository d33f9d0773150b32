// Package bridge has the backends whose library lives in Python. Each rank
// starts one helper process, from source that is embedded in the executable.
//
// They run only when named, with the interpreter that the python setting gives. Each declares
// what its library takes, and lists what it emulates. None does any arithmetic.
package bridge

import (
	"context"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
)

// Gloo returns the backend "gloo": torch.distributed's Gloo, on host memory. It ignores the settings torch.import and torch.device.
func Gloo() ccl.Backend {
	gloo := backend("gloo", func(_ ccl.Seat, s *settings.Settings) choice {
		return choice{python: s.Python, library: torchLibrary, backend: "gloo"}
	})
	gloo.MayUseGPUs = false
	return gloo
}

// Torch returns the backends "torch:NAME", for any NAME that torch.distributed has registered.
// The setting torch.import names a module to import first, and torch.device the type of device.
func Torch() ccl.Backend { return backend("torch:NAME", byName(torchLibrary)) }

// Paddle returns the backends "paddle:gloo", "paddle:nccl", "paddle:bkcl" and
// "paddle:xccl", and "paddle:auto" for the best that the installed build supports.
func Paddle() ccl.Backend { return backend("paddle:NAME", byName(paddleLibrary)) }

// NIXL returns the backend "nixl", which has sends and recvs only. Its memory is on the host, or on the torch.device.
func NIXL() ccl.Backend { return backend("nixl", byName(nixlLibrary)) }

// XLA returns the backend "xla": XLA's collectives, through JAX, with one of JAX's default devices for each rank.
// XLA compiles each shape, so calls are padded to a few sizes, unless the level is full or they are timed.
// Opening a device waits until every rank of the job has opened its own.
func XLA() ccl.Backend {
	return backend("xla", func(seat ccl.Seat, s *settings.Settings) choice {
		return choice{python: s.Python, library: xlaLibrary, exactShapes: seat.Timed || s.Level == settings.Full}
	})
}

// choice is what a rank's helper is to run.
type choice struct {
	python  string
	library libraryName
	// backend is the library's own name for one of its backends, if it has several.
	backend string
	torch   settings.Torch
	// exactShapes is [openRequest.ExactShapes].
	exactShapes bool
}

// chooser makes the choice for one rank.
type chooser func(ccl.Seat, *settings.Settings) choice

// byName chooses the library's backend that the user has named after the colon, with the user's settings.
func byName(library libraryName) chooser {
	return func(seat ccl.Seat, s *settings.Settings) choice {
		_, backend, _ := strings.Cut(seat.Backend, ":")
		return choice{python: s.Python, library: library, backend: backend, torch: s.Torch}
	}
}

func backend(name string, choose chooser) ccl.Backend {
	times := timing.Default().Bridge
	return ccl.Backend{
		Name:       name,
		OnRequest:  true,
		MayUseGPUs: true,
		StartUp:    times.StartUp,
		Open: func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
			s, err := settings.FromMap(seat.Settings)
			if err != nil {
				return nil, err
			}
			return open(ctx, seat, choose(seat, s), times)
		},
	}
}
