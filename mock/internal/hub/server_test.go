package hub

import (
	"bytes"
	"context"
	"io"
	"net"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

func TestASessionSurvivesRefusalsAndStrangers(t *testing.T) {
	g, h := NewWithT(t), New()
	server, err := h.Serve()
	g.Expect(err).NotTo(HaveOccurred())
	link, err := Dial(t.Context(), server.Address(), time.Minute)
	g.Expect(err).NotTo(HaveOccurred())
	do := func(op Op, data []byte, args ...int64) (Values, error) {
		request := Request{Op: op, Data: data}
		copy(request.Args[:], args)
		return link.Do(context.Background(), request)
	}
	g.Expect(do(OpNewID, nil)).Error().To(MatchError(errProtocol))
	g.Expect(do(OpHello, nil, 1, 0, 0)).Error().NotTo(HaveOccurred())
	buffer, err := do(OpAlloc, nil, 0, 4)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(do(OpWrite, []byte("too long"), buffer[0], 0, 8)).Error().To(MatchError(ccl.ErrInvalidArgument))

	stranger, err := net.Dial("unix", server.Address())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(stranger.Write(bytes.Repeat([]byte{0xff}, 100))).Error().NotTo(HaveOccurred())
	_, _ = io.ReadAll(stranger) // returns when the hub hangs up

	read := make([]byte, 4)
	g.Expect(do(OpWrite, []byte("ok"), buffer[0], 1, 2)).Error().NotTo(HaveOccurred())
	g.Expect(do(OpRead, read, buffer[0], 0, 4)).Error().NotTo(HaveOccurred())
	g.Expect(read).To(Equal([]byte{junk, 'o', 'k', junk}))

	g.Expect(server.Close()).To(Succeed())
	g.Expect(do(OpNewID, nil)).Error().To(MatchError(ContainSubstring("lost the mock's hub")))
	g.Expect(h.Findings()).To(ContainElement(MatchError(ccl.ErrLeak)))
}

func TestAHeldCallIsSentInTimeAndItsRefusalIsNotLost(t *testing.T) {
	g, h := NewWithT(t), New()
	server, err := h.Serve()
	g.Expect(err).NotTo(HaveOccurred())
	defer server.Close()
	link, err := Dial(t.Context(), server.Address(), time.Minute)
	g.Expect(err).NotTo(HaveOccurred())
	defer link.Close()
	do := func(op Op, args ...int64) (uint64, error) {
		request := Request{Op: op}
		copy(request.Args[:], args)
		values, err := link.Do(t.Context(), request)
		return uint64(values[0]), err
	}
	g.Expect(do(OpHello, 1, 0, 0)).Error().NotTo(HaveOccurred())
	memory, _ := do(OpAlloc, 0, 8)
	stream, _ := do(OpNewStream, 0, IndependentStream)
	copyTo := func(offset int) (Values, error) {
		return link.Do(t.Context(), Request{Op: OpEnqueue, Calls: []Call{{Call: ccl.Call{
			Kind: ccl.Copy, Count: 1, Stream: ccl.Stream{Handle: stream}, Send: ccl.Buffer{Handle: memory, Size: 1}, Recv: ccl.Buffer{Handle: memory, Offset: offset, Size: 1},
		}}}})
	}
	requests := func() int {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.beats
	}
	for range 3 {
		before := requests()
		g.Expect(copyTo(4)).Error().NotTo(HaveOccurred())
		g.Eventually(requests, "10s").Should(BeNumerically(">", before), "the hub gets the call though no sync follows")
		g.Expect(do(OpSync, int64(stream))).Error().NotTo(HaveOccurred())
	}
	g.Expect(copyTo(8)).Error().NotTo(HaveOccurred())
	g.Expect(do(OpNewID)).Error().NotTo(HaveOccurred())
	g.Expect(do(OpSync, int64(stream))).Error().To(MatchError(ContainSubstring("overrun")))
	g.Expect(copyTo(8)).Error().To(MatchError(ContainSubstring("overrun")))
}
