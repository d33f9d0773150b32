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

// FuzzRequests plays any bytes as the requests of two clients in turn. The hub may refuse them, but must not crash.
func FuzzRequests(f *testing.F) {
	var script []byte
	for client := range int64(2) {
		script = appendRequest(script, Request{Op: OpHello, Args: [4]int64{client, 0, client}})
	}
	for _, r := range []Request{
		{Op: OpNewID}, {Op: OpCancel}, // handle 1
		{Op: OpConnect, Args: [4]int64{1, 0, 2, 0}}, {Op: OpConnect, Args: [4]int64{1, 1, 2, 1}}, // 2 and 3
		{Op: OpNewStream}, {Op: OpNewStream, Args: [4]int64{1}}, // 4 and 5
		{Op: OpAlloc, Args: [4]int64{0, 64}}, {Op: OpAlloc, Args: [4]int64{1, 64}}, // 6 and 7
		fuzzCall(2, 4, 6), fuzzCall(3, 5, 7),
		{Op: OpSync, Args: [4]int64{4, 1}}, {Op: OpSplit, Args: [4]int64{3}},
		{Op: OpDestroy, Args: [4]int64{2, 1}}, {Op: OpAbort, Args: [4]int64{3}},
	} {
		script = appendRequest(script, r)
	}
	f.Add(script)
	f.Fuzz(func(_ *testing.T, script []byte) {
		h, requests := New(), decoder{source: bytes.NewReader(script)}
		sessions := []*session{{hub: h, wake: func(reply) {}}, {hub: h, wake: func(reply) {}}}
		for turn := 0; ; turn++ {
			request := requests.request()
			if requests.err != nil {
				break
			}
			if request.Op == OpAlloc {
				request.Args[1] %= 1 << 16
			}
			sessions[turn%2].handle(request)
		}
		for _, s := range sessions {
			s.close()
		}
	})
}

func fuzzCall(comm, stream, buffer uint64) Request {
	whole := ccl.Buffer{Handle: buffer, Size: 64}
	return Request{Op: OpEnqueue, Calls: []Call{{Call: ccl.Call{
		Comm: ccl.Comm{Handle: comm}, Stream: ccl.Stream{Handle: stream}, Send: whole, Recv: whole, Count: 4, DType: ccl.Float32,
	}}}}
}
