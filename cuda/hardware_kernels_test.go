//go:build linux && cgo

package cuda_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kernels"
	"github.com/allcheck/allcheck/internal/verdict"
)

// A run goes on if the kernels fail, and only says so. Here that is a failure.
func TestHardwareRunsTheKernels(t *testing.T) {
	onHardware(t, 1, func(r *hardwareRank) {
		if trustOf(r.device) == nil {
			r.skip(strings.Join(r.device.Info().Notes, "; "))
		}
		g := NewWithT(t)
		g.Expect(verifyAlone(t.Context(), r.device)).To(BeEmpty())
		g.Expect(trustOf(r.device)).To(Equal(&kernels.Trust{IsTested: true}))

		buffer := largestBuffer(r.device, 5<<30)
		defer func() { r.check(r.device.Free(buffer)) }()
		all := kernels.Piece{End: buffer.Size, Content: segments(4)}
		must(launchOver(t, r.device, kernels.Fill, buffer, all))
		g.Expect(launchOver(t, r.device, kernels.Check, buffer, all)).To(HaveField("Wrong", 0))
		element, at := make([]byte, 4), buffer.Size-4000
		r.check(r.device.Read(buffer.Slice(at, 4), element))
		element[2]++
		r.check(r.device.Write(buffer.Slice(at, 4), element))
		g.Expect(launchOver(t, r.device, kernels.Check, buffer, all)).To(Equal(kernels.Answer{CheckedBytes: buffer.Size, Wrong: 1, FirstWrong: at}))
	})
}

// largestBuffer allocates that size, or a half or less of it if it does not fit. A mock GPU gets only a token.
func largestBuffer(device ccl.Device, size int) ccl.Buffer {
	if verdict.IsMock(device.Info().Name) {
		size = 8 << 20
	}
	for ; ; size /= 2 {
		buffer, err := device.Alloc(ccl.Local, size)
		if !errors.Is(err, ccl.ErrOutOfMemory) || size < 1<<20 {
			return must(buffer, err)
		}
	}
}

// segments returns random content that is laid out as the oracle's is.
func segments(elementBytes int) *kernels.Content {
	const period = 509
	return &kernels.Content{ElementBytes: elementBytes, Table: bytes.Repeat(patternOf(period*elementBytes), 2), Period: period, Seed: 1}
}

// launchOver runs the kernel on the piece, in as many launches as that takes, and adds up their counts.
func launchOver(tb testing.TB, device ccl.Device, kernel kernels.Kernel, buffer ccl.Buffer, p kernels.Piece) (total kernels.Answer, err error) {
	for p.Start < p.End {
		var job kernels.Job
		p = p.After(job.Add(p))
		if err := device.(kernels.Launcher).LaunchKernel(tb.Context(), kernel, buffer, &job); err != nil {
			return total, err
		}
		answer := job.Answer()
		if total.Wrong == 0 {
			total.FirstWrong = answer.FirstWrong
		}
		total.Wrong += answer.Wrong
		total.CheckedBytes += answer.CheckedBytes
	}
	return total, nil
}

// bandwidthGoal is the share of a copy's bandwidth that each kernel should reach.
const bandwidthGoal = 0.8

// BenchmarkHardwareKernelsBesideCopy prints each kernel's bandwidth, over that of a copy within the GPU. A copy both reads and
// writes each byte, so its bandwidth counts both. Each time is the best of some, by the host's clock, with the job's transfers.
func BenchmarkHardwareKernelsBesideCopy(b *testing.B) {
	defer failOnPanic(b)
	library := os.Getenv(hardwareLibraryVariable)
	device, err := nccl.Open(b.Context(), seat(0, 1, ccl.Settings{"backends": "auto", "nccl.library": library}))
	if errors.Is(err, ccl.ErrUnavailable) && library == "" {
		b.Skip("needs a GPU and NCCL: ", err)
	}
	check(err)
	defer func() { check(device.Close()) }()
	if trustOf(device) == nil {
		fmt.Println("kernels:", strings.Join(device.Info().Notes, "; "))
		b.SkipNow()
	}
	buffer, stream := largestBuffer(device, 4<<30), must(device.NewStream())
	defer func() { check(errors.Join(device.Free(buffer), device.DestroyStream(stream))) }()

	half := buffer.Size / 2
	copying := ccl.Call{Kind: ccl.Copy, Stream: stream, Send: buffer.Slice(0, half), Recv: buffer.Slice(half, half), Count: half, DType: ccl.Uint8}
	for b.Loop() {
		copyTime := bestTime(func() {
			check(device.Enqueue(b.Context(), copying))
			check(device.Sync(b.Context(), stream))
		})
		fmt.Printf("kernels: a copy reads and writes %.0f GB/s, in %d MiB of %s\n", float64(buffer.Size)/float64(copyTime), buffer.Size>>20, device.Info().Name)
		for _, elementBytes := range []int{1, 2, 4, 8} {
			fmt.Printf("kernels: elements of %d B: %s\n", elementBytes, kernelRatios(b, device, buffer, elementBytes, copyTime))
		}
	}
	b.ReportMetric(0, "ns/op")
}

// failOnPanic, when deferred, turns a panic into a failure. Package testing goes on while a benchmark's panic unwinds,
// and so may exit with status 0 before the panic ends the process.
func failOnPanic(b *testing.B) {
	if cause := recover(); cause != nil {
		b.Fatalf("%v\n%s", cause, debug.Stack())
	}
}

// kernelRatios gives "fill 0.95, check 0.91, check of a sum that rounds 0.62 (below the goal of 0.8)".
func kernelRatios(b *testing.B, device ccl.Device, buffer ccl.Buffer, elementBytes int, copyTime time.Duration) string {
	exact := kernels.Piece{End: buffer.Size, Content: segments(elementBytes)}
	rounding := kernels.Piece{End: buffer.Size, Content: segments(elementBytes), HasDigest: true}
	rounding.Content.Widths = bytes.Repeat([]byte{1}, len(rounding.Content.Table))
	var ratios []string
	for _, each := range []struct {
		name   string
		kernel kernels.Kernel
		piece  kernels.Piece
	}{{"fill", kernels.Fill, exact}, {"check", kernels.Check, exact}, {"check of a sum that rounds", kernels.Check, rounding}} {
		took := bestTime(func() {
			answer := must(launchOver(b, device, each.kernel, buffer, each.piece))
			if each.kernel == kernels.Check && (answer.Wrong != 0 || answer.CheckedBytes != buffer.Size) {
				b.Fatalf("a %s answered %+v, want all %d bytes right", each.name, answer, buffer.Size)
			}
		})
		ratio := float64(copyTime) / float64(took)
		text := fmt.Sprintf("%s %.2f", each.name, ratio)
		if ratio < bandwidthGoal {
			text += fmt.Sprintf(" (below the goal of %.1f)", bandwidthGoal)
		}
		ratios = append(ratios, text)
	}
	return strings.Join(ratios, ", ")
}

func bestTime(do func()) time.Duration {
	const tries = 10
	best := time.Hour
	for range tries {
		start := time.Now()
		do()
		best = min(best, time.Since(start))
	}
	return best
}
