package rdma

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs/sysfs"

	"github.com/allcheck/allcheck/internal/pci"
)

// Read returns the devices that the kernel has, whether or not this process may open them. root is where sysfs is mounted.
// A host with none is no error, and nor is a device that cannot be read: that has a [Device.Failure].
func Read(root string) (Reading, error) {
	reading := Reading{At: time.Now()}
	mounted, err := sysfs.NewFS(root)
	if err == nil {
		_, err = os.Stat(filepath.Join(root, "class"))
	}
	if err != nil {
		return Reading{}, fmt.Errorf("the sysfs setting is %s, want the folder where sysfs is mounted: %w", root, err)
	}
	// The devices are read one by one, since InfiniBandClass gives up on all of them at the first file that it cannot read.
	names, err := mounted.InfiniBandClassDevices()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Reading{}, fmt.Errorf("listing the RDMA devices: %w", err)
	}
	for _, name := range names {
		reading.Devices = append(reading.Devices, readDevice(mounted, root, name))
	}
	return reading, nil
}

func readDevice(mounted sysfs.FS, root, name string) Device {
	folder := filepath.Join(root, "class", "infiniband", name)
	device := Device{Name: name, Place: pci.PlaceOf(filepath.Join(folder, "device"))}
	device.Link, device.BestLink = pci.LinksOf(filepath.Join(folder, "device"))
	read, err := mounted.InfiniBandDevice(name)
	if err != nil {
		device.Failure = err.Error()
		return device
	}
	device.Model, device.Board = read.HCAType, read.BoardID
	device.GUID, device.Firmware = read.NodeGUID, read.FirmwareVersion
	for _, number := range slices.Sorted(maps.Keys(read.Ports)) {
		port := portOf(name, read.Ports[number])
		if losses, isKnown := carrierLosses(root, port); isKnown {
			port.Counters[carrierDown] = losses
		}
		device.Ports = append(device.Ports, port)
	}
	return device
}

func portOf(device string, read sysfs.InfiniBandPort) Port {
	const bytesPerGigabit = 1e9 / 8
	port := Port{
		Device:        device,
		Number:        int(read.Port),
		LinkLayer:     read.LinkLayer,
		State:         read.State,
		PhysicalState: read.PhysState,
		Gbps:          float64(read.Rate) / bytesPerGigabit,
		Counters:      map[string]uint64{},
	}
	counts := map[string]*uint64{
		linkDowned:           read.Counters.LinkDowned,
		linkRecoveries:       read.Counters.LinkErrorRecovery,
		integrityErrors:      read.Counters.LocalLinkIntegrityErrors,
		bufferOverruns:       read.Counters.ExcessiveBufferOverrunErrors,
		symbolErrors:         read.Counters.SymbolError,
		receiveErrors:        read.Counters.PortRcvErrors,
		remotePhysicalErrors: read.Counters.PortRcvRemotePhysicalErrors,
		discards:             read.Counters.PortXmitDiscards,
		ackTimeouts:          read.HwCounters.LocalAckTimeoutErr,
	}
	for name, count := range counts {
		if count != nil {
			port.Counters[name] = *count
		}
	}
	return port
}

// carrierLosses counts the flaps of a RoCE port, which its network interface records.
// They are not known where that interface is in another network namespace.
func carrierLosses(root string, port Port) (losses uint64, isKnown bool) {
	if port.LinkLayer != "Ethernet" {
		return 0, false
	}
	name, err := os.ReadFile(filepath.Join(root, "class", "infiniband", port.Device, "ports", strconv.Itoa(port.Number), "gid_attrs", "ndevs", "0"))
	if err != nil {
		return 0, false
	}
	var found sysfs.NetClassIface
	err = sysfs.ParseNetClassAttribute(filepath.Join(root, "class", "net", strings.TrimSpace(string(name))), carrierDown, &found)
	if err != nil || found.CarrierDownCount == nil {
		return 0, false
	}
	return uint64(*found.CarrierDownCount), true
}
