package suites

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/internal/judge"
)

// copyCase is a copy of size bytes, from an offset in one buffer to an offset in another.
type copyCase struct{ size, from, to int }

// The sizes fall either side of a word, a page and a staging buffer.
var copyCases = []copyCase{
	{size: 1},
	{size: 3, from: 1, to: 2},
	{size: 17, from: 7},
	{size: 255, to: 13},
	{size: 4097, from: 3, to: 5},
	{size: 65535, from: 129, to: 1},
	{size: 1<<20 + 1, from: 1, to: 4095},
}

// targetSize leaves room past the copy's end, which is checked too.
func (c copyCase) targetSize() int {
	const margin = 64
	return c.to + c.size + margin
}

func (c copyCase) String() string {
	return fmt.Sprintf("a copy of %d bytes from offset %d to offset %d", c.size, c.from, c.to)
}

func copySpecs(w *World) {
	It("host to device and back, at odd sizes and offsets", w.OnRanks(func(r *Rank) {
		for _, c := range copyCases {
			target, want := randomBuffer(r, ccl.Local, c.targetSize(), "target")
			written := target.Slice(c.to, c.size)
			data := randomBytes(r, c.size, "source")
			copy(want[c.to:], data)

			Expect(r.Device().Write(written, data)).To(Succeed())
			Expect(holds(r, target, want)).To(Succeed(), "the buffer after a write of %d bytes at offset %d", c.size, c.to)
			Expect(holds(r, written, data)).To(Succeed(), "a read of %d bytes at offset %d", c.size, c.to)
		}
	}))

	It("pinned memory to device and back, on a stream", w.OnRanks(func(r *Rank) {
		expectCopies(r, ccl.Host, ccl.Local)
		expectCopies(r, ccl.Local, ccl.Host)
	}, Needs(ccl.Copy, ccl.HostMemory)))

	It("within a device", w.OnRanks(func(r *Rank) { expectCopies(r, ccl.Local, ccl.Local) }, Needs(ccl.Copy)))

	It("device to device, for every pair", w.OnRanks(func(r *Rank) {
		own := r.Device().Info().Location
		all, err := ops.GatherObjects(r, own)
		Expect(err).NotTo(HaveOccurred())
		others := filtered(distinct(all), func(location ccl.Location) bool { return location != own })
		if len(others) == 0 {
			r.Unsupported("the ranks share one device")
		}
		for _, other := range others {
			expectCopies(r, own, other)
		}
	}, Needs(ccl.Copy, ccl.PeerMemory, ccl.AllGather), MinRanks(2)))
}

// expectCopies makes every copy between two locations, and checks all of both buffers.
func expectCopies(r *Rank, from, to ccl.Location) {
	r.By(fmt.Sprintf("copying from %s to %s", from, to))
	for _, c := range copyCases {
		source, data := randomBuffer(r, from, c.from+c.size, "source")
		target, want := randomBuffer(r, to, c.targetSize(), "target")
		copy(want[c.to:], data[c.from:])

		call := ccl.Call{Kind: ccl.Copy, Send: source.Slice(c.from, c.size), Recv: target.Slice(c.to, c.size), Count: c.size, DType: ccl.Uint8}
		Expect(run(r, call)).To(Succeed())
		Expect(holds(r, target, want)).To(Succeed(), "the target after %s", c)
		Expect(holds(r, source, data)).To(Succeed(), "the source after %s, which should not have changed", c)
	}
}

// randomBytes differ by seed, rank, size and role.
func randomBytes(r *Rank, size int, role string) []byte {
	seed := sha256.Sum256(fmt.Appendln(nil, r.Seed(), r.ID(), size, role))
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(seed).Read(data) // it cannot fail
	return data
}

// randomBuffer returns a buffer that is freed when the body ends, and what it holds.
func randomBuffer(r *Rank, at ccl.Location, size int, role string) (ccl.Buffer, []byte) {
	buffer, err := r.Device().Alloc(at, size)
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	r.Cleanup(func() { Expect(r.Device().Free(buffer)).To(Succeed()) })
	data := randomBytes(r, size, role)
	ExpectWithOffset(1, r.Device().Write(buffer, data)).To(Succeed())
	return buffer, data
}

// holds returns an error unless the buffer starts with those bytes.
func holds(r *Rank, buffer ccl.Buffer, want []byte) error {
	got := make([]byte, len(want))
	if err := r.Device().Read(buffer, got); err != nil {
		return err
	}
	return judge.SameBytes(got, want)
}
