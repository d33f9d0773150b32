package bridge

import (
	"errors"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

// setenv sets the variables, each given as NAME=value, until the test ends.
func setenv(t *testing.T, env []string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

// onEachRank runs the body for all ranks at once, and fails the test if any returns an error.
func onEachRank(t *testing.T, size int, body func(rank int) error) {
	t.Helper()
	errs := make([]error, size)
	var ranks sync.WaitGroup
	for rank := range size {
		ranks.Go(func() { errs[rank] = body(rank) })
	}
	ranks.Wait()
	NewWithT(t).Expect(errors.Join(errs...)).To(Succeed())
}

// member is one rank of a job that the test has opened itself.
type member struct {
	ccl.Device
	world  ccl.Comm
	stream ccl.Stream
}

// openJob opens a device for each of so many ranks, on seats like the one given, and joins them. They are closed when the test ends.
func openJob(t *testing.T, backend ccl.Backend, like ccl.Seat, size int) []member {
	t.Helper()
	members := make([]member, size)
	onEachRank(t, size, func(rank int) error {
		seat := like
		seat.Rank, seat.Size = rank, size
		seat.LocalRank, seat.LocalSize = rank, size
		device, err := backend.Open(t.Context(), seat)
		if err != nil {
			return err
		}
		t.Cleanup(func() { _ = device.Close() })
		world, joinErr := ccl.Join(t.Context(), device, seat.Store, "world", rank, size)
		stream, streamErr := device.NewStream()
		members[rank] = member{Device: device, world: world, stream: stream}
		return errors.Join(joinErr, streamErr)
	})
	return members
}

// expectTransfer has rank 0 send some bytes to rank 1, while any other rank makes no call.
func expectTransfer(t *testing.T, members []member) {
	t.Helper()
	held := [][]byte{[]byte("sent"), []byte("....")}
	onEachRank(t, len(held), func(rank int) error {
		m := members[rank]
		buffer, err := m.Alloc(ccl.Local, len(held[rank]))
		if err != nil {
			return err
		}
		call := ccl.Call{Kind: ccl.Send, Comm: m.world, Stream: m.stream, Send: buffer, Count: buffer.Size, DType: ccl.Uint8, Peer: 1}
		if rank == 1 {
			call = ccl.Call{Kind: ccl.Recv, Comm: m.world, Stream: m.stream, Recv: buffer, Count: buffer.Size, DType: ccl.Uint8}
		}
		if err := m.Write(buffer, held[rank]); err != nil {
			return err
		}
		if err := m.Enqueue(t.Context(), call); err != nil {
			return err
		}
		if err := m.Sync(t.Context(), m.stream); err != nil {
			return err
		}
		return m.Read(buffer, held[rank])
	})
	NewWithT(t).Expect(string(held[1])).To(Equal("sent"))
}
