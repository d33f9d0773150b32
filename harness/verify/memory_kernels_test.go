//go:build cgo

package verify

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
	"github.com/allcheck/allcheck/internal/kernels"
	"github.com/allcheck/allcheck/internal/test/kerneltest"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// plainMemory is a device with one buffer, whose bytes a test can reach.
type plainMemory struct {
	ccl.Device
	bytes []byte
}

func (m *plainMemory) Alloc(_ ccl.Location, size int) (ccl.Buffer, error) {
	m.bytes = make([]byte, size)
	return m.buffer(), nil
}

func (*plainMemory) Info() ccl.Info        { return ccl.Info{} }
func (m *plainMemory) buffer() ccl.Buffer  { return ccl.Buffer{Size: len(m.bytes)} }
func (*plainMemory) Free(ccl.Buffer) error { return nil }

func (m *plainMemory) Write(to ccl.Buffer, data []byte) error {
	copy(m.bytes[to.Offset:], data)
	return nil
}

func (m *plainMemory) Read(from ccl.Buffer, data []byte) error {
	copy(data, m.bytes[from.Offset:])
	return nil
}

// kernelBench is one build of the kernels, on plain memory.
type kernelBench struct {
	*WithT
	*kernelChecker
	*plainMemory
	device *kerneltest.Device
}

func newKernelBench(tb testing.TB, engine kerneltest.Engine) kernelBench {
	memory := &plainMemory{}
	device := &kerneltest.Device{Device: memory, Engine: engine}
	return kernelBench{NewWithT(tb), &kernelChecker{launcher: device, context: context.Background}, memory, device}
}

func onBothBuilds(t *testing.T, test func(kernelBench)) {
	t.Run("on the host", func(t *testing.T) { test(newKernelBench(t, kerneltest.HostBuild)) })
	t.Run("as PTX", func(t *testing.T) {
		if testenv.Race {
			t.Skip("the interpreter has one goroutine, and is slow under the race detector")
		}
		t.Parallel()
		interpreter, err := kerneltest.NewInterpreter(kernels.PTX)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		test(newKernelBench(t, interpreter.Run))
	})
}

// fill fills new memory, which ends with the image.
func (b kernelBench) fill(m image) {
	b.bytes = make([]byte, m[len(m)-1].end)
	b.Expect(b.fillRange(b.buffer(), m, 0, len(b.bytes))).To(Succeed())
}

func (b kernelBench) check(m image) inspection {
	found, err := b.checkRange(b.buffer(), m, 0, len(b.bytes))
	b.Expect(err).NotTo(HaveOccurred())
	return found
}

// expectAsHost fills with the image, spoils some bytes and checks, and holds both kernels against the host.
func (b kernelBench) expectAsHost(m image) {
	b.fill(m)
	want := make([]byte, len(b.bytes))
	m.render(want, 0)
	b.Expect(bytes.Equal(b.bytes, want)).To(BeTrue(), "the fill is the host's")
	for at := len(want) - 1; at > len(want)/3; at -= 997 {
		b.bytes[at] ^= 0x40
	}
	var byHost inspection
	byHost.compare(b.bytes, 0, m)
	b.Expect(byHost.wrong).To(BeNumerically(">", 0))
	byKernel := b.check(m)
	b.Expect(agreement(byKernel, byHost)).To(Succeed())
	b.Expect(byKernel.digests).To(Equal(byHost.digests))
}

// expectOracle holds both kernels against the oracle's single elements, which share no code with its tiles.
func (b kernelBench) expectOracle(data *oracle.Data, count int, random *rand.Rand, name string) {
	format, size, rank := data.Format(), data.Format().Size(), data.Ranks()-1
	first := []int{0, random.IntN(2000), 1<<32 - 300, 1 << 40}[random.IntN(4)]
	where := &region{start: size * random.IntN(40), size: count * size, needsDigest: random.IntN(2) == 0}
	element := func(i int) []byte { return b.bytes[where.start+i*size:][:size] }
	bytesOf := func(value uint64) []byte { return binary.LittleEndian.AppendUint64(nil, value)[:size] }

	b.fill(imageOf(where, data.Inputs(rank, first, count)))
	for i := range count {
		if want := bytesOf(data.Input(rank, first+i)); !bytes.Equal(element(i), want) {
			b.Expect(element(i)).To(Equal(want), "%s: input [%d]", name, i)
		}
	}

	var want inspection
	top, firstToSpoil := uint64(1)<<(8*size-1), random.IntN(count)
	for i := range count {
		allowed := data.Expected(first + i)
		values := []uint64{allowed.Low, allowed.High}
		if i >= firstToSpoil {
			// Among these are the NaNs of either sign, and infinity, which is some run of ones below the sign.
			run := (top - 1) &^ (top>>(1+random.IntN(min(12, 8*size-1))) - 1)
			values = append(values, allowed.Low-1, allowed.Low+1, allowed.High-1, allowed.High+1, allowed.Low^top, ^allowed.Low,
				run, run+1, top|run, top|run+1, top-1, math.MaxUint64, random.Uint64())
		}
		value := values[random.IntN(len(values))] & (top | (top - 1))
		copy(element(i), bytesOf(value))
		if format.Holds(allowed, value) {
			continue
		}
		if want.wrong == 0 {
			want.firstWrong = where.start + i*size
		}
		want.wrong++
	}
	if where.needsDigest {
		want.addDigest(where, kernels.DigestOf(b.bytes[where.start:], 0))
	}
	b.Expect(agreement(b.check(imageOf(where, data.Results(first, count))), want)).To(Succeed(), name)
}

func TestTheKernelsAgreeWithTheOracleForEveryDTypeAndOp(t *testing.T) {
	onBothBuilds(t, func(b kernelBench) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, dtype := range ccl.DTypes() {
			for _, op := range ccl.Ops() {
				for _, values := range oracle.AllValues() {
					if !values.Suits(dtype, op) {
						continue
					}
					// A segment is longer on 600 ranks than on fewer.
					for _, world := range []struct{ ranks, count int }{{1, 7}, {2, 509}, {3, 2500}, {600, 1300}} {
						data, err := oracle.New(dtype, op, values, world.ranks, random.Uint64())
						if world.ranks > 3 && errors.Is(err, oracle.ErrNotChecked) {
							continue
						}
						b.Expect(err).NotTo(HaveOccurred())
						b.expectOracle(data, world.count, random, fmt.Sprintf("%s of %s, values %d, on %d ranks", op, dtype, values, world.ranks))
					}
				}
			}
		}
	})
}

func TestBothBuildsPassTheSelfTest(t *testing.T) {
	onBothBuilds(t, func(b kernelBench) { b.Expect(testKernels(b.kernelChecker, b.device)).To(Succeed()) })
}

// queueOfSmallCalls returns what the arena must hold after so many all-reduces of every dtype and alignment.
func queueOfSmallCalls(tb testing.TB, calls int) image {
	steps := make(Program, calls)
	for i := range steps {
		dtype := ccl.DTypes()[i%len(ccl.DTypes())]
		steps[i] = Step{ID: i + 1, DType: dtype, Count: 1 + i%61, SendOffset: i % 3, RecvOffset: i % 5}
		if dtype.IsFloat() && i%5 == 0 {
			steps[i].Values = Inexact
		}
	}
	p := placer{ranks: 2, seed: 5, guards: oracle.NewMoved(ccl.Uint8, oracle.Exact, 2, 5).Inputs(0, 0, math.MaxInt)}
	batch, err := p.place(steps, make([]ccl.Defect, calls))
	NewWithT(tb).Expect(err).NotTo(HaveOccurred())
	return batch.after
}

func TestTenThousandSmallPiecesTakeOneLaunch(t *testing.T) {
	onBothBuilds(t, func(b kernelBench) {
		queue := queueOfSmallCalls(t, 1667)
		b.Expect(len(queue)).To(BeNumerically(">=", 10_000))
		b.expectAsHost(queue)
		b.Expect(b.device.Launches).To(Equal(2), "one fill and one check")
	})
}

func TestAnImageThatOneJobCannotHoldTakesSeveral(t *testing.T) {
	content := make([]byte, 2*kernels.JobRoom+8)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
	for name, m := range map[string]image{
		"many pieces":       queueOfSmallCalls(t, 6000),
		"one with no table": imageOf(&region{size: len(content), needsDigest: true}, oracle.TileOf(ccl.Int64, content)),
	} {
		b := newKernelBench(t, kerneltest.HostBuild)
		b.expectAsHost(m)
		b.Expect(b.device.Launches).To(BeNumerically(">=", 4), name)
	}
}

func TestWhatTheKernelsCannotTakeIsLeftToTheHost(t *testing.T) {
	const size = 2 << 20
	ofManyRanks, err := oracle.New(ccl.Int64, ccl.Sum, oracle.Exact, 100_000, 1)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	usual := oracle.NewMoved(ccl.Int64, oracle.Exact, 1, 1).Inputs(0, 0, size)
	for name, tc := range map[string]struct {
		image          image
		buffer         ccl.Buffer
		wantsOnKernels bool
	}{
		"the usual":           {image: imageOf(&region{size: size}, usual), wantsOnKernels: true},
		"very long segments":  {image: imageOf(&region{size: size}, ofManyRanks.Inputs(0, 0, size))},
		"a small image":       {image: imageOf(&region{size: launchCost}, usual)},
		"many small pieces":   {image: repeated(usual, 512, size/512, &region{size: size})},
		"a misaligned buffer": {image: imageOf(&region{size: size}, usual), buffer: ccl.Buffer{Offset: 8}},
		"the host's memory":   {image: imageOf(&region{size: size}, usual), buffer: ccl.Buffer{Location: ccl.Host}},
	} {
		b := newKernelBench(t, kerneltest.HostBuild)
		b.bytes, tc.buffer.Size = make([]byte, tc.buffer.Offset+size), size
		c := deviceChecker{kernels: b.kernelChecker, host: &hostChecker{device: b.device}, trust: &kernels.Trust{}}
		b.Expect(c.fill(tc.buffer, tc.image)).To(Succeed())
		b.bytes[tc.buffer.Offset+1001]++
		found, err := c.check(tc.buffer, tc.image)
		b.Expect([]int{found.wrong, found.firstWrong}, err).To(Equal([]int{1, 1000}), name)
		wasOnKernels := b.device.Launches > 0
		b.Expect(wasOnKernels, c.trust.Objection).To(Equal(tc.wantsOnKernels), name)
	}
}

func TestSamplesOfALargeImageReachAllOfIt(t *testing.T) {
	const size = 8*sampleSize + 3
	g := NewWithT(t)
	var s sampler
	var starts []int
	for i := range 100 * samplePeriod {
		chosen, isDue := s.next(size)
		g.Expect(isDue).To(Equal(i%samplePeriod == 0))
		g.Expect(chosen.end - chosen.start).To(Equal(sampleSize))
		g.Expect(chosen.end).To(BeNumerically("<=", size))
		if isDue {
			starts = append(starts, chosen.start/sampleSize)
		}
	}
	g.Expect(starts).To(ContainElements(0, 1, 2, 3, 4, 5, 6))
	s.takeAllOfNext()
	all, isDue := s.next(size)
	g.Expect([]any{all.start, all.end, isDue}).To(Equal([]any{0, size, true}))
}

// It compares the host's whole check with what the host does for a kernel's, which is to make the job.
func BenchmarkTenThousandPiecesBesideTheHost(b *testing.B) {
	bench, queue := newKernelBench(b, kerneltest.HostBuild), queueOfSmallCalls(b, 1667)
	bench.fill(queue)
	host := hostChecker{device: bench.plainMemory}
	bench.launcher = unlaunched{}
	var onHost, makingJob bestOf
	for b.Loop() {
		onHost.try(b, func() (inspection, error) { return host.check(bench.buffer(), queue) })
		makingJob.try(b, func() (inspection, error) { return bench.checkRange(bench.buffer(), queue, 0, queue.size()) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(time.Duration(onHost).Seconds()*1e3, "host-ms")
	b.ReportMetric(float64(makingJob)/float64(onHost), "job/host")
}

// unlaunched encodes a job, and answers that all is right.
type unlaunched struct{ kernels.Launcher }

func (unlaunched) LaunchKernel(_ context.Context, _ kernels.Kernel, _ ccl.Buffer, job *kernels.Job) error {
	binary.LittleEndian.PutUint64(job.Encode(), uint64(job.Covered()))
	return nil
}

// bestOf is the least that a check has taken, or 0 before the first try.
type bestOf time.Duration

func (best *bestOf) try(b *testing.B, check func() (inspection, error)) {
	start := time.Now()
	found, err := check()
	took := bestOf(time.Since(start))
	if err != nil || found.wrong > 0 {
		b.Fatal(found.wrong, err)
	}
	if *best == 0 || took < *best {
		*best = took
	}
}
