package hosts

import (
	"context"
	"fmt"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/machine"
	"github.com/allcheck/allcheck/internal/rdma"
)

// GPUsPerHost is also the number of its NICs.
const GPUsPerHost = 8

// Name returns that of the task's host.
func Name(task int) string { return fmt.Sprintf("node%04d", task) }

// GPUs describes a simulated host's, as fully as real ones are.
func GPUs(task int) []ccl.Info {
	gpus := make([]ccl.Info, GPUsPerHost)
	for i := range gpus {
		gpus[i] = ccl.Info{
			Name:         "allcheck mock GPU",
			UUID:         fmt.Sprintf("GPU-%08x-0000-0000-0000-%012x", task, i),
			PCIAddress:   fmt.Sprintf("0000:%02x:00.0", 0x10*i),
			Serial:       fmt.Sprintf("165%08d%02d", task, i),
			Firmware:     "96.00.74.00.0D",
			Location:     ccl.Location(i),
			Library:      "simulated 1.0",
			Capabilities: capabilities,
		}
	}
	return gpus
}

var capabilities = ccl.Declare(ccl.Kinds(), ccl.DTypes(), ccl.Ops())

// Machine returns what a simulated host's sysfs would say.
func Machine(task int) *machine.Reading {
	reading := &machine.Reading{Serial: fmt.Sprintf("S%07d", task)}
	for i := range GPUsPerHost {
		name := fmt.Sprint("mlx5_", i)
		port := rdma.Port{Device: name, Number: 1, LinkLayer: "InfiniBand", State: "ACTIVE", PhysicalState: "LinkUp", Gbps: 400}
		device := rdma.Device{Name: name, Model: "MT4129", GUID: fmt.Sprintf("%012x%04x", task, i), Firmware: "28.39.1002", Ports: []rdma.Port{port}}
		reading.RDMA.Devices = append(reading.RDMA.Devices, device)
	}
	return reading
}

// Body is a part that the ranks play. The specs declare them in this order, which is the number that a rank is told.
type Body int

// The bodies.
const (
	// Empty does nothing.
	Empty Body = iota
	// Ops has the op checker compare some calls, as a spec of the ops does.
	Ops
	// Timed returns the times of a row of a table.
	Timed
	// Faulty fails on FaultyRank.
	Faulty
	// Bodies is their number.
	Bodies
)

// FaultyRank is on the tenth host.
const FaultyRank = 77

// Play does all of a body's work that the driver can see, as the rank that has that number in the whole job.
func (b Body) Play(ctx context.Context, checker *trace.Checker, rank int) ([]time.Duration, error) {
	switch {
	case b == Ops:
		return nil, checkOps(ctx, checker)
	case b == Timed:
		return make([]time.Duration, 40), nil
	case b == Faulty && rank == FaultyRank:
		return nil, fmt.Errorf("a wrong result was planted in rank %d", rank)
	default:
		return nil, nil
	}
}

// checkOps stands for a few ops that block.
func checkOps(ctx context.Context, checker *trace.Checker) error {
	call := trace.Describe(ccl.Call{Kind: ccl.AllReduce, DType: ccl.Float32, Count: 15}, "simulated.go:1")
	for range 3 {
		if err := checker.Agree(ctx, call); err != nil {
			return err
		}
	}
	return nil
}
