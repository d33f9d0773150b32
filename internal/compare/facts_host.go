package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/report"
)

func factsOfHost(h report.Host) facts {
	var f facts
	f.add(DriverKind, "driver", h.Driver)
	f.add(FirmwareKind, "GPU firmware", describeDevices(h.GPUs, func(gpu report.GPU) (string, string) { return nameOfGPU(gpu), gpu.Firmware }))
	f.add(FirmwareKind, "NIC firmware", describeDevices(h.NICs, func(nic report.NIC) (string, string) { return nic.Name, nic.Firmware }))
	for _, loaded := range partition.By(h.Libraries, func(library report.Library) string { return library.Backend }) {
		f.add(LibraryKind, loaded[0].Backend+" library", distinct(loaded, func(library report.Library) string { return library.Version }))
		f.add(LoadedKind, loaded[0].Backend+" path", distinct(loaded, func(library report.Library) string { return library.Path }))
	}
	f.addAll(VariableKind, h.Variables)
	f.add(HardwareKind, "GPUs", countModels(h.GPUs, func(gpu report.GPU) string { return gpu.Model }))
	f.add(HardwareKind, "NICs", countModels(h.NICs, func(nic report.NIC) string { return cmp.Or(nic.Model, "NIC") }))
	f.add(HardwareKind, "NIC ports", describeDevices(h.NICs, func(nic report.NIC) (string, string) { return nic.Name, distinct(nic.Ports, describePort) }))
	return f
}

func describePort(port report.Port) string {
	if port.Gbps == 0 {
		return port.LinkLayer + " " + port.State
	}
	return fmt.Sprintf("%s %g Gb/s", port.LinkLayer, port.Gbps)
}

func nameOfGPU(gpu report.GPU) string { return fmt.Sprint("GPU ", gpu.Index) }

// distinct gives the items' texts, sorted and without repeats.
func distinct[T any](items []T, textOf func(T) string) string {
	var texts []string
	for _, item := range items {
		if text := textOf(item); text != "" {
			texts = append(texts, text)
		}
	}
	slices.Sort(texts)
	return strings.Join(slices.Compact(texts), ", ")
}

// countModels gives "8 × NVIDIA H100", with a part for each model.
func countModels[T any](devices []T, modelOf func(T) string) string {
	return distinct(partition.By(devices, modelOf), func(alike []T) string { return fmt.Sprintf("%d × %s", len(alike), modelOf(alike[0])) })
}

// describeDevices gives the commonest value, such as a version, and then the devices that have another, as in "28.39; 28.36 on mlx5_3".
func describeDevices[T any](devices []T, describe func(T) (name, value string)) string {
	var names folding[string, []string]
	for _, device := range devices {
		if name, value := describe(device); value != "" {
			*names.at(value) = append(*names.at(value), name)
		}
	}
	values := slices.Clone(names.keys)
	slices.SortStableFunc(values, func(a, b string) int { return cmp.Compare(len(*names.at(b)), len(*names.at(a))) })
	for i := 1; i < len(values); i++ {
		values[i] += " on " + strings.Join(*names.at(values[i]), ", ")
	}
	return strings.Join(values, "; ")
}
