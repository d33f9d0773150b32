// Package fault injects faults into any backend, to show that a suite would catch them.
//
// The setting mock.fault names one, with its parameters: "bitflip:rank=2". docs/faults.md lists them.
package fault

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/hub"
)

const setting = "mock.fault"

// Wrap returns the backend with whatever fault the settings name. With none, its devices are the backend's own.
func Wrap(backend ccl.Backend) ccl.Backend {
	if backend.CheckFault != nil {
		return backend
	}
	open := backend.Open
	backend.CheckFault = check
	backend.Open = func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
		inner, err := open(ctx, seat)
		text := seat.Settings[setting]
		choice, unusable := faults.Parse(text)
		if err != nil || text == "" || unusable != nil || text == os.Getenv(faults.Variable) && isDropIn(inner.Info()) {
			return inner, err
		}
		return newDevice(inner, seat, choice.On(seat.Rank)), nil
	}
	return backend
}

func isDropIn(info ccl.Info) bool {
	return info.Transport == "nccl" && strings.Contains(info.Name, "mock")
}

// check refuses a fault that would never strike, since the run would then pass as if it had been missed.
func check(settings ccl.Settings) error {
	text := settings[setting]
	choice, err := faults.Parse(text)
	switch {
	case errors.Is(err, faults.ErrUnknown) && os.Getenv(hub.AddressVariable) != "" && text == os.Getenv(faults.Variable):
		return nil // an unhealthy state, which the mock's NVML is playing
	case errors.Is(err, faults.ErrUnknown):
		return fmt.Errorf(`%w (known: %s). For an unhealthy GPU, use "allcheck mock --mock-fault NAME -- allcheck run"`, err, strings.Join(faults.Names(), ", "))
	case err != nil:
		return err
	}
	largest := 0
	for size := range strings.SplitSeq(settings["ranks"], ",") {
		n, _ := strconv.Atoi(size) // "auto" is 0
		largest = max(largest, n)
	}
	if last := slices.Max(append(choice.Culprits(), 0)); largest > 0 && last >= largest {
		return fmt.Errorf("%s needs rank %d, and the largest world has %d ranks", text, last, largest)
	}
	return nil
}
