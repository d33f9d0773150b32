package growth

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/traffic"
	"github.com/allcheck/allcheck/mock"
)

// folderVariable names the folder in which the ranks leave the cost of each body, and the driver that of each spec.
const (
	folderVariable = "GROWTH_FOLDER"
	bodiesFile     = "bodies"
	specsFile      = "specs"
)

// cost is what a body has cost one rank, or what a spec has cost its busiest.
type cost struct {
	Spec string
	Rank int
	// Calls and Bytes are what was enqueued. Allocated is in bytes, on Go's heap.
	Calls, Bytes, Allocated int
	// Peers is the most ranks of one communicator that NCCL would have connected the rank to, one by one.
	Peers int
	// Traffic is the bytes that the driver has sent and received, for all ranks together.
	Traffic int
}

// meteredMock returns the mock, with devices that write down what each body has cost.
func meteredMock() ccl.Backend {
	backend := mock.Backend()
	open := backend.Open
	backend.Open = func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
		device, err := open(ctx, seat)
		if err != nil {
			return nil, err
		}
		m := &meter{Device: device, rank: seat.Rank}
		m.reset()
		return m, nil
	}
	return backend
}

type meter struct {
	ccl.Device
	rank int
	// cost, peers and allocatedBefore are of the body that is running.
	cost            cost
	peers           map[ccl.Comm]map[int]bool
	allocatedBefore int
}

func (m *meter) reset() {
	m.cost = cost{Rank: m.rank}
	m.peers = map[ccl.Comm]map[int]bool{}
	m.allocatedBefore = allocated()
}

func allocated() int {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return int(memory.TotalAlloc)
}

func (m *meter) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	for _, call := range calls {
		sent, received := call.Bytes()
		m.cost.Calls++
		m.cost.Bytes += sent + received
		m.notePeers(call)
	}
	return m.Device.Enqueue(ctx, calls...)
}

func (m *meter) notePeers(call ccl.Call) {
	if m.peers[call.Comm] == nil {
		m.peers[call.Comm] = map[int]bool{}
	}
	peers := m.peers[call.Comm]
	isStar := call.Kind == ccl.Gather || call.Kind == ccl.Scatter
	switch {
	case call.Kind == ccl.AllToAll, isStar && call.Root == call.Comm.Rank:
		m.cost.Peers = max(m.cost.Peers, call.Comm.Size)
	case isStar:
		peers[call.Root] = true
	case call.Kind.HasPeer():
		peers[call.Peer] = true
	}
	m.cost.Peers = max(m.cost.Peers, len(peers))
}

// View keeps the mock's quick way to its memory.
func (m *meter) View(buffer ccl.Buffer, writes bool) ([]byte, error) {
	viewer, isViewer := m.Device.(interface {
		View(ccl.Buffer, bool) ([]byte, error)
	})
	if !isViewer {
		return nil, nil
	}
	return viewer.View(buffer, writes)
}

// Extras has the cost written at the checkpoint, with which every body ends that has not failed.
func (m *meter) Extras() ccl.Extras {
	extras := m.Device.Extras()
	checkpoint := extras.Checkpoint
	extras.Checkpoint = func() error {
		m.cost.Allocated = allocated() - m.allocatedBefore
		err := appendCost(bodiesFile, m.cost)
		m.reset()
		return errors.Join(err, checkpoint())
	}
	return extras
}

// recordSpecs has the driver add up the costs of each spec's bodies.
func recordSpecs() {
	trafficBefore := traffic.Bytes()
	ginkgo.ReportAfterEach(func(spec ginkgo.SpecReport) {
		bodies, err := takeCosts(filepath.Join(os.Getenv(folderVariable), bodiesFile))
		total := busiestOf(bodies)
		total.Spec = spec.LeafNodeText
		total.Traffic = int(traffic.Bytes() - trafficBefore)
		trafficBefore = traffic.Bytes()
		if spec.State == types.SpecStatePassed {
			err = errors.Join(err, appendCost(specsFile, total))
		}
		if err != nil {
			ginkgo.Fail(err.Error())
		}
	})
}

// busiestOf returns, for each count, the most that any rank has had in all the bodies.
func busiestOf(bodies []cost) cost {
	var most cost
	byRank := map[int]cost{}
	for _, body := range bodies {
		sum := byRank[body.Rank]
		sum.Calls += body.Calls
		sum.Bytes += body.Bytes
		sum.Allocated += body.Allocated
		byRank[body.Rank] = sum
		most.Calls = max(most.Calls, sum.Calls)
		most.Bytes = max(most.Bytes, sum.Bytes)
		most.Allocated = max(most.Allocated, sum.Allocated)
		most.Peers = max(most.Peers, body.Peers)
	}
	return most
}

// appendCost adds a line in one write, so that many processes may share the file.
func appendCost(name string, c cost) error {
	file, err := os.OpenFile(filepath.Join(os.Getenv(folderVariable), name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	err = json.NewEncoder(file).Encode(c)
	return errors.Join(err, file.Close())
}

// takeCosts reads a file of them, and empties it.
func takeCosts(path string) ([]cost, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var costs []cost
	lines := json.NewDecoder(file)
	for {
		var c cost
		err := lines.Decode(&c)
		if errors.Is(err, io.EOF) {
			return costs, file.Truncate(0)
		}
		if err != nil {
			return nil, err
		}
		costs = append(costs, c)
	}
}
