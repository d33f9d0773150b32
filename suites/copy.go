package suites

import (
	"fmt"
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
)

// span is a copy of size bytes between two offsets. The sizes fall either side of a word, a page and a staging buffer.
type span struct{ size, from, to int }

var spans = []span{{1, 0, 0}, {3, 1, 2}, {17, 7, 0}, {255, 0, 13}, {4097, 3, 5}, {65535, 129, 1}, {1<<20 + 1, 1, 4095}}

// margin is how many bytes past a span's end are checked too.
const margin = 64

func copySpecs(w *World) {
	It("host to device and back, at odd sizes and offsets", w.OnRanks(func(r *Rank) {
		for _, s := range spans {
			target, want := randomBuffer(r, ccl.Local, s.to+s.size+margin, 1)
			data := randomBytes(r, r.ID(), s.size, 2)
			copy(want[s.to:], data)
			Expect(r.Device().Write(target.Slice(s.to, s.size), data)).To(Succeed())
			Expect(difference(r, target, want)).To(Succeed(), "after writing %+v", s)
			Expect(difference(r, target.Slice(s.to, s.size), data)).To(Succeed(), "reading back %+v", s)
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
		peers := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(all))), func(l ccl.Location) bool { return l == own })
		if len(peers) == 0 {
			r.Unsupported("the ranks share one device")
		}
		for _, peer := range peers {
			expectCopies(r, own, peer)
		}
	}, Needs(ccl.Copy, ccl.PeerMemory, ccl.AllGather), MinRanks(2)))
}

func expectCopies(r *Rank, from, to ccl.Location) {
	r.By(fmt.Sprintf("copying from %s to %s", from, to))
	for _, s := range spans {
		source, data := randomBuffer(r, from, s.from+s.size, 1)
		target, want := randomBuffer(r, to, s.to+s.size+margin, 2)
		copy(want[s.to:], data[s.from:])
		Expect(run(r, ccl.Call{Kind: ccl.Copy, Send: source.Slice(s.from, s.size), Recv: target.Slice(s.to, s.size), Count: s.size, DType: ccl.Uint8})).To(Succeed())
		Expect(difference(r, target, want)).To(Succeed(), "the target of %+v", s)
		Expect(difference(r, source, data)).To(Succeed(), "the source of %+v", s)
	}
}

// randomBytes differ by seed, rank, size and role.
func randomBytes(r *Rank, rank, size int, role byte) []byte {
	var seed [32]byte
	copy(seed[:], fmt.Sprintf("%c%x %x %x", role, r.Seed(), rank, size))
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(seed).Read(data) // it cannot fail
	return data
}

// randomBuffer returns a buffer that is freed when the body ends, and what it holds.
func randomBuffer(r *Rank, at ccl.Location, size int, role byte) (ccl.Buffer, []byte) {
	buffer, err := r.Device().Alloc(at, size)
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	r.Cleanup(func() { Expect(r.Device().Free(buffer)).To(Succeed()) })
	data := randomBytes(r, r.ID(), size, role)
	ExpectWithOffset(1, r.Device().Write(buffer, data)).To(Succeed())
	return buffer, data
}

// difference locates the wrong bytes, where Gomega's Equal would print a megabyte.
func difference(r *Rank, buffer ccl.Buffer, want []byte) error {
	got := make([]byte, len(want))
	if err := r.Device().Read(buffer, got); err != nil || slices.Equal(got, want) {
		return err
	}
	var wrong []int
	for i := range got {
		if got[i] != want[i] {
			wrong = append(wrong, i)
		}
	}
	first := wrong[0]
	return fmt.Errorf("%d of %d bytes wrong, from %d to %d: [%d] got %#x, want %#x", len(wrong), len(got), first, wrong[len(wrong)-1], first, got[first], want[first])
}
