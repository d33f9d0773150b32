//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/settings"
)

// survey is [ccl.Backend.Survey]. It describes the GPUs without making a context on any, and starts to watch them if NVML can.
func (b binding) survey(texts ccl.Settings) (ccl.Inventory, error) {
	config, err := settings.FromMap(texts)
	if err != nil {
		return ccl.Inventory{}, err
	}
	lib, gpus, err := b.discover(config)
	if err != nil {
		return ccl.Inventory{}, err
	}
	inventory := ccl.Inventory{Shared: config.NCCL.ShareGPUs}
	for _, visible := range gpus {
		inventory.GPUs = append(inventory.GPUs, visible.info(lib))
	}
	var version C.int
	if result := C.call_driver_version(&version); result == success {
		inventory.Notes = append(inventory.Notes, fmt.Sprintf("%s driver API %d from %s", b.runtime, version, fileOf(C.slot_init)))
	}
	if b.isHIP {
		return inventory, nil
	}
	sensors, err := b.openSensors()
	if err != nil {
		inventory.Warnings = []string{"health is not watched: " + err.Error()}
		return inventory, nil
	}
	for i := range inventory.GPUs {
		sensors.identify(&inventory.GPUs[i])
	}
	inventory.Incidents, inventory.Warnings = sensors.watch(inventory.GPUs)
	return inventory, nil
}

// discover loads the libraries, and returns at least one GPU. Any error is a [ccl.ErrUnavailable].
func (b binding) discover(config *settings.Settings) (library, []*gpu, error) {
	lib, err := b.load(config)
	if err != nil {
		return library{}, nil, err
	}
	gpus, err := visibleGPUs()
	if err != nil {
		return library{}, nil, unavailable("%w", err)
	}
	if len(gpus) == 0 {
		return library{}, nil, unavailable("the driver finds no GPU%s", b.visibilityNote())
	}
	return lib, gpus, nil
}
