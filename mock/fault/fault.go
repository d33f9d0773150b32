// Package fault injects faults into any backend, to show that a suite would catch them.
//
// The setting mock.fault names one, with its parameters: "bitflip:rank=2". docs/faults.md lists them.
package fault

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Wrap returns the backend with whatever fault the settings name. With none, its devices are the backend's own.
// A backend that injects faults already is returned as it is.
func Wrap(backend ccl.Backend) ccl.Backend {
	if backend.CheckFault != nil {
		return backend
	}
	open := backend.Open
	backend.CheckFault = check
	backend.Open = func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
		inner, err := open(ctx, seat)
		if err != nil {
			return inner, err
		}
		return withFault(inner, seat), nil
	}
	return backend
}

// withFault returns the device itself unless the seat's settings name a fault that nothing else injects.
func withFault(inner ccl.Device, seat ccl.Seat) ccl.Device {
	s := readSettings(seat.Settings)
	text := s.fault
	mix, err := faults.ParseMix(text)
	if text == "" || err != nil {
		return inner // what check has let through and Parse does not know is an unhealthy state
	}
	if isHubsFault(text) && isDropIn(inner.Info()) {
		return inner
	}
	return newDevice(inner, seat, text, mix.In(s.fabric).On(seat.Rank))
}

// isHubsFault reports whether this process runs under an "allcheck mock" that was given the same fault.
func isHubsFault(text string) bool {
	return os.Getenv(wire.AddressVariable) != "" && os.Getenv(faults.Variable) == text
}

// isDropIn goes by the GPU's name, which is all that the NCCL binding knows of the mock.
func isDropIn(info ccl.Info) bool {
	return info.Transport == "nccl" && strings.Contains(info.Name, "mock")
}

// check refuses a fault that would never strike, since the run would then pass as if it had been missed.
func check(given ccl.Settings) error {
	s := readSettings(given)
	mix, err := faults.ParseMix(s.fault)
	if errors.Is(err, faults.ErrUnknown) {
		if isHubsFault(s.fault) {
			return nil // an unhealthy state, which the mock's NVML is playing
		}
		return fmt.Errorf(`%w. For an unhealthy GPU, use "allcheck mock --mock-fault NAME -- allcheck run"`, withKnownFaults(err))
	}
	if err != nil {
		return err
	}
	for _, choice := range mix {
		if fault := choice.Fault(); fault.IsOutage() && !isHubsFault(s.fault) {
			return refuseOutage(fault)
		}
	}
	lastCulprit := 0
	for _, rank := range mix.Culprits() {
		lastCulprit = max(lastCulprit, rank)
	}
	if s.largestWorld > 0 && lastCulprit >= s.largestWorld {
		return fmt.Errorf("%s needs rank %d, and the largest world has %d ranks", s.fault, lastCulprit, s.largestWorld)
	}
	return mix.In(s.fabric).CheckFabric(s.largestWorld)
}

func withKnownFaults(err error) error {
	return fmt.Errorf("%w (known: %s)", err, strings.Join(faults.Names(), ", "))
}

func refuseOutage(fault faults.Fault) error {
	return fmt.Errorf(`%s tests a program's own recovery: use "allcheck mock --mock-fault %[1]s -- PROGRAM"`, fault.Name)
}
