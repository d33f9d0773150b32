//go:build cgo

package kernels_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/kernels"
	"github.com/allcheck/allcheck/internal/test/kerneltest"
)

// Package verify holds the kernels against the oracle. These tests are of what that cannot reach.

func interpreterOf(t *testing.T, ptx string) *kerneltest.Interpreter {
	interpreter, err := kerneltest.NewInterpreter(ptx)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return interpreter
}

func onBothBuilds(t *testing.T, test func(*WithT, kerneltest.Engine)) {
	t.Run("on the host", func(t *testing.T) { test(NewWithT(t), kerneltest.HostBuild) })
	t.Run("as PTX", func(t *testing.T) { test(NewWithT(t), interpreterOf(t, kernels.PTX).Run) })
}

func randomBytes(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content) // it never fails
	return content
}

// segmented returns random content with segments as long as the oracle's.
func segmented(elementBytes int) *kernels.Content {
	const period = 509
	return &kernels.Content{ElementBytes: elementBytes, Table: bytes.Repeat(randomBytes(period*elementBytes), 2), Period: period, Seed: 3}
}

// launch runs a job of the one piece. The memory is the piece's.
func launch(engine kerneltest.Engine, kernel kernels.Kernel, p kernels.Piece, memory []byte) (kernels.Answer, error) {
	var job kernels.Job
	job.Add(p)
	err := engine(kerneltest.LaunchOf(kernel, &job, 1, memory))
	return job.Answer(), err
}

func TestOffsetsMayNeed64Bits(t *testing.T) {
	onBothBuilds(t, func(g *WithT, engine kerneltest.Engine) {
		const size = 70_000
		near, far := make([]byte, size), make([]byte, size)
		p := kernels.Piece{Start: 4, End: 4 + size, Content: segmented(4), HasDigest: true}
		g.Expect(launch(engine, kernels.Fill, p, near)).Error().NotTo(HaveOccurred())
		for _, start := range []int{1<<31 - 1000, 1<<32 - 1000, 1<<36 + 4} {
			p.Start, p.End = start, start+size
			g.Expect(launch(engine, kernels.Fill, p, far)).Error().NotTo(HaveOccurred())
			g.Expect(bytes.Equal(far, near)).To(BeTrue(), "the fill from %d", start)
			far[40_001]++
			g.Expect(launch(engine, kernels.Check, p, far)).To(Equal(kernels.Answer{
				CheckedBytes: size, Wrong: 1, FirstWrong: start + 40_000, Digests: []kernels.Digest{kernels.DigestOf(far, start)},
			}))
		}
	})
}

func TestEveryPairOfValueAndBoundOfAByteIsJudged(t *testing.T) {
	onBothBuilds(t, func(g *WithT, engine kerneltest.Engine) {
		for _, isFloat := range []bool{false, true} {
			content := &kernels.Content{ElementBytes: 1, IsFloat: isFloat, Widths: randomBytes(1 << 16)}
			var memory []byte
			wrong := 0
			for i, width := range content.Widths {
				value, least := byte(i), byte(i>>8)
				memory, content.Table = append(memory, value), append(content.Table, least)
				key := value
				if isFloat && value >= 0x80 {
					key ^= 0x7f
				}
				if key-least > width {
					wrong++
				}
			}
			g.Expect(launch(engine, kernels.Check, kernels.Piece{End: len(memory), Content: content}, memory)).To(HaveField("Wrong", wrong))
		}
	})
}

func TestEachByteIsAccessedOnceAndCoalescedWithFewAtomics(t *testing.T) {
	const size, row, item, warps = 1 << 20, 512, 16 << 10, 24
	g, interpreter := NewWithT(t), interpreterOf(t, kernels.PTX)
	p := kernels.Piece{Start: 3, End: size - 2, Content: segmented(1)}
	memory := make([]byte, p.End-p.Start)
	want := kerneltest.Traffic{VectorBytes: size - 32, OtherBytes: 13 + 14, Rows: size / row}

	g.Expect(launch(interpreter.Run, kernels.Fill, p, memory)).Error().NotTo(HaveOccurred())
	g.Expect(interpreter.Traffic).To(Equal(want))
	g.Expect(launch(interpreter.Run, kernels.Check, p, memory)).To(HaveField("Wrong", 0))
	want.Atomics = warps
	g.Expect(interpreter.Traffic).To(Equal(want))

	for i := range memory {
		memory[i]++
	}
	g.Expect(launch(interpreter.Run, kernels.Check, p, memory)).To(HaveField("Wrong", len(memory)))
	want.Atomics += 2 * size / item
	g.Expect(interpreter.Traffic).To(Equal(want), "even when all is wrong")
}

func TestTheInterpreterCatchesWhatAGPUWouldNotRun(t *testing.T) {
	for want, change := range map[string][2]string{
		"misaligned":      {", -8;", ", -4;"},
		"not among the":   {"bar.warp.sync", ".pragma "},
		"only some lanes": {"\tbar.warp.sync", "\tsetp.eq.u32 %p0, %tid.x, 7;\n\t@%p0 ret;\n\tbar.warp.sync"},
	} {
		interpreter := interpreterOf(t, strings.ReplaceAll(kernels.PTX, change[0], change[1]))
		p := kernels.Piece{End: 1 << 16, Content: segmented(1)}
		_, err := launch(interpreter.Run, kernels.Fill, p, make([]byte, p.End))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
	NewWithT(t).Expect(kerneltest.NewInterpreter(strings.Replace(kernels.PTX, "shr.u32", "shr.s32", 1))).Error().
		To(MatchError(ContainSubstring("does not know")))
}

func TestAJobTakesWhatItHasRoomFor(t *testing.T) {
	g := NewWithT(t)
	large := randomBytes(5 << 20)
	for name, next := range map[string]func() (*kernels.Content, int){
		"its own content": func() (*kernels.Content, int) { return &kernels.Content{ElementBytes: 8, Table: large}, len(large) },
		"its own content with widths": func() (*kernels.Content, int) {
			return &kernels.Content{ElementBytes: 8, Table: large, Widths: large}, 24
		},
		"new segments": func() (*kernels.Content, int) { return segmented(8), 8 },
	} {
		var job kernels.Job
		for isFull := false; !isFull; {
			content, size := next()
			p := kernels.Piece{Start: job.End(), End: job.End() + size, Content: content, HasDigest: true}
			isFull = job.Add(p) < p.End
		}
		g.Expect(job.End()%8).To(BeZero(), name)
		g.Expect(len(job.Encode())).To(BeNumerically("~", kernels.JobRoom-5000, 5000), name)
	}

	var job kernels.Job
	shared := segmented(4)
	for start := 0; start < 10_000*100; start += 100 {
		g.Expect(job.Add(kernels.Piece{Start: start, End: start + 100, Content: shared})).To(Equal(start + 100))
	}
	g.Expect(job.Add(kernels.Piece{Start: job.End(), End: 1 << 40, Content: shared})).To(Equal(2<<30), "a launch is kept short")
}

func TestADigestAddsUpOverAnyCutAndShowsSmallChanges(t *testing.T) {
	g, region := NewWithT(t), randomBytes(67)
	whole := kernels.DigestOf(region, 0)
	for cut := range region {
		g.Expect(kernels.DigestOf(region[:cut], 0) + kernels.DigestOf(region[cut:], cut)).To(Equal(whole))
	}

	// Rounding in another order changes a few last bits, or the signs of zeros.
	seen := map[uint32]bool{whole.Checksum(): true}
	for first := range 8 * 24 {
		for second := range first {
			changed := slices.Clone(region)
			changed[first/8] ^= 1 << (first % 8)
			changed[second/8] ^= 1 << (second % 8)
			seen[kernels.DigestOf(changed, 0).Checksum()] = true
		}
	}
	distinct := len(seen) // a failure would print the whole map
	g.Expect(distinct).To(Equal(1 + 8*24*(8*24-1)/2))
}
