package suites

import (
	"errors"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/hostcheck"
	"github.com/allcheck/allcheck/internal/machine"
	"github.com/allcheck/allcheck/internal/ncclenv"
	"github.com/allcheck/allcheck/internal/pci"
	"github.com/allcheck/allcheck/internal/rdma"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// describeRank gives what every check needs, and takes no time to find.
func describeRank(r *Rank) hostcheck.Rank {
	info := r.Device().Info()
	return hostcheck.Rank{
		ID:         r.ID(),
		Host:       r.Seat().Host,
		Index:      int(info.Location),
		UUID:       info.UUID,
		PCIAddress: info.PCIAddress,
		Firmware:   info.Firmware,
		IsHardware: info.Hardware && !verdict.IsMock(info.Name),
		Network:    choicesOf(r).Network,
	}
}

func readLibrary(r *Rank, _ *settings.Settings, own *hostcheck.Rank) {
	own.Release, _, _ = strings.Cut(r.Device().Info().Library, " from ")
}

func readGPU(r *Rank, _ *settings.Settings, own *hostcheck.Rank) {
	own.Health = r.Device().Extras().Health()
}

// readGPUUnderLoad keeps the PCIe link busy until it has reached its highest generation, or has had time to.
func readGPUUnderLoad(r *Rank, given *settings.Settings, own *hostcheck.Rank) {
	const (
		copyBytes = 8 << 20
		copies    = 4
		rounds    = 16
	)
	isAtBest := func() bool { return own.Health.PCIeGeneration.Value.Now >= own.Health.PCIeGeneration.Value.Max }
	readGPU(r, given, own)
	if isAtBest() {
		return
	}
	from, err := r.Device().Alloc(ccl.Host, copyBytes)
	Expect(err).NotTo(HaveOccurred())
	to, err := r.Device().Alloc(ccl.Local, copyBytes)
	Expect(err).NotTo(HaveOccurred())
	load := slices.Repeat([]ccl.Call{{Kind: ccl.Copy, Send: from, Recv: to, Count: copyBytes, DType: ccl.Uint8}}, copies)
	for round := 0; round < rounds && !isAtBest(); round++ {
		for _, call := range load {
			Expect(enqueue(r, call)).To(Succeed())
		}
		readGPU(r, given, own)
		Expect(r.Device().Sync(r.Context(), r.Stream())).To(Succeed())
	}
	Expect(r.Device().Free(from)).To(Succeed())
	Expect(r.Device().Free(to)).To(Succeed())
}

// readMachine has the first of the ranks that see the same GPUs read the host.
// A run on one host with no real GPU has nothing to do with that host's ports, unless the settings say so.
func readMachine(r *Rank, given *settings.Settings, own *hostcheck.Rank) {
	isAskedFor := given.Sysfs != settings.DefaultSysfs || given.Expect.NICs != nil || given.Expect.NICRate > 0
	if !own.IsHardware && r.Seat().Hosts <= 1 && !isAskedFor {
		r.Unsupported("the run uses no real GPU and no network")
	}
	if r.Seat().LocalRank != 0 {
		return
	}
	ports, portsErr := rdma.Read(given.Sysfs)
	lockable, limitErr := machine.LockableBytes()
	selection := ncclenv.Value(rdma.SelectionVariable)
	own.Machine = &hostcheck.Machine{
		RDMA:          ports.Select(selection),
		Selection:     selection,
		LockableBytes: lockable,
		HasPeerMemory: machine.HasPeerMemory(given.Sysfs),
	}
	if err := errors.Join(portsErr, limitErr); err != nil {
		own.Machine.Failure = err.Error()
	}
}

// readPlaces adds, to the GPU and the host, where the GPU and the NICs are on the bus.
func readPlaces(r *Rank, given *settings.Settings, own *hostcheck.Rank) {
	readMachine(r, given, own)
	readGPU(r, given, own)
	own.Place = pci.Find(given.Sysfs, own.PCIAddress)
	own.Redirects = pci.Redirects(given.Sysfs, own.Place)
	if own.Machine == nil {
		return
	}
	own.Machine.Redirects = map[string]bool{}
	for _, device := range own.Machine.RDMA.InUse() {
		maps.Copy(own.Machine.Redirects, pci.Redirects(given.Sysfs, device.Place))
	}
}
