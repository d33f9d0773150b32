//go:build linux && cgo

package cuda_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/kernels"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestTheKernelsABIMatchesTheRealHeader(t *testing.T) {
	g, headers := NewWithT(t), testenv.VendorHeaders(t, "2.32")
	compile := func(right, wrong string) (string, error) {
		folder := t.TempDir()
		g.Expect(os.Mkdir(filepath.Join(folder, "testdata"), 0o700)).To(Succeed())
		for _, file := range []string{"abi.h", "kernels_abi.h", "testdata/kernels_abi_check.c"} {
			text := strings.Replace(string(must(os.ReadFile(file))), right, wrong, 1)
			g.Expect(os.WriteFile(filepath.Join(folder, file), []byte(text), 0o600)).To(Succeed())
		}
		return testenv.TryCompile(append(headers, "-include", "nccl.h", "-fsyntax-only", filepath.Join(folder, "testdata/kernels_abi_check.c"))...)
	}
	g.Expect(compile("", "")).To(BeEmpty())
	for right, wrong := range map[string]string{
		"unsigned shared_bytes":             "size_t shared_bytes",
		"AC_MULTIPROCESSORS, 16":            "AC_MULTIPROCESSORS, 17",
		"cuModuleUnload, (CUmodule module)": "cuEventDestroy, (CUevent module)", // which cuda.h renames
	} {
		output, _ := compile(right, wrong)
		g.Expect(output).To(ContainSubstring("static assertion failed"), wrong)
	}
}

// loneRank is a [verify.Rank] in a world of one.
type loneRank struct {
	ctx    context.Context
	device ccl.Device
	comm   ccl.Comm
	stream ccl.Stream
	store  kv.Store
}

func (r *loneRank) Context() context.Context { return r.ctx }
func (r *loneRank) Device() ccl.Device       { return r.device }
func (r *loneRank) Comm() ccl.Comm           { return r.comm }
func (r *loneRank) Stream() ccl.Stream       { return r.stream }
func (r *loneRank) Store() ccl.Store         { return &r.store }

// verifyAlone makes some large calls on a communicator of one rank, and returns the runner's findings.
func verifyAlone(ctx context.Context, device ccl.Device) (findings []string, err error) {
	rank := &loneRank{ctx: ctx, device: device, comm: connectAlone(ctx, device), stream: must(device.NewStream())}
	runner := verify.NewRunner(rank, 1)
	runner.Finding = func(text string) { findings = append(findings, text) }
	err = runner.Run(must(verify.ParseProgram(largeCalls)))
	return findings, errors.Join(err, runner.Close(), device.Destroy(ctx, rank.comm), device.DestroyStream(rank.stream))
}

func trustOf(device ccl.Device) *kernels.Trust { return device.(kernels.Launcher).KernelTrust() }

const largeCalls = "all-reduce sum float16 inexact count=70001 send-offset=1 sync; broadcast int64 count=30001"

func TestTheDropInRunsTheKernelsBehindARecorder(t *testing.T) {
	if onDropIn(t, variant{}) {
		return
	}
	g, device := NewWithT(t), trace.NewRecorder(nil).Device(open(t, nccl, 0, 1, nil))
	g.Expect(verifyAlone(t.Context(), device)).To(BeEmpty())
	g.Expect(trustOf(device)).To(Equal(&kernels.Trust{IsTested: true}))
	g.Expect(trustOf(trace.NewRecorder(nil).Device(struct{ ccl.Device }{device}))).To(BeNil(), "a wrapper must see every Read and Write")
	g.Expect(device.Close()).To(Succeed())
}

func TestOnHIPTheHostChecksAndANoteSaysWhy(t *testing.T) {
	if onDropIn(t, variant{}) {
		return
	}
	g, device := NewWithT(t), open(t, rccl, 0, 1, nil)
	g.Expect(verifyAlone(t.Context(), device)).To(BeEmpty())
	g.Expect(trustOf(device)).To(BeNil())
	g.Expect(device.Info().Notes).To(ConsistOf("the host fills and checks the buffers: the kernels for that are PTX, which HIP does not load"))
	g.Expect(device.Close()).To(Succeed())
}

// withKernelsShim is the variant with testdata/kernels_shim.c in front of the drop-in. The folder is its own.
func withKernelsShim(t *testing.T, env ...string) variant {
	if os.Getenv(childVariable) != "" {
		return variant{}
	}
	shim := testenv.Compile(t, "libcuda.so.1", "-O0", "-shared", "-fPIC", `-DDROPIN="`+libraries(t)+`"`, "testdata/kernels_shim.c", "-ldl")
	return variant{path: filepath.Dir(shim) + ":" + libraries(t), env: env}
}

func TestTheHostChecksWhereTheKernelsDoNotRunAndSaysWhy(t *testing.T) {
	spoiling := func(function, action string) []string {
		return []string{"SHIM_FUNCTION=" + function, "SHIM_ACTION=" + action}
	}
	for name, env := range map[string][]string{
		"old-driver":    nil,
		"not-loaded":    spoiling("cuModuleLoadDataEx", "222"),
		"not-found":     spoiling("cuModuleGetFunction", "500"),
		"not-launched":  spoiling("cuLaunchKernel", "701"),
		"skipped":       spoiling("cuLaunchKernel", "0"),
		"other-release": {"SHIM_TITLE=// allcheck's kernels 0123456789abcdef"},
	} {
		t.Run(name, func(t *testing.T) {
			libraries := variant{shim: true}
			if env != nil {
				libraries = withKernelsShim(t, env...)
			}
			if onDropIn(t, libraries) {
				return
			}
			g, device := NewWithT(t), open(t, nccl, 0, 1, nil)
			findings, err := verifyAlone(t.Context(), device)
			g.Expect(findings, err, device.Close()).To(HaveLen(1))
			goldenErrors(t, "kernels-"+name, errors.New(strings.Replace(findings[0], device.Info().UUID, "UUID", 1)))
		})
	}
}

// fillJob returns a job that puts the bytes at that offset.
func fillJob(start int, content []byte) *kernels.Job {
	job := &kernels.Job{}
	job.Add(kernels.Piece{Start: start, End: start + len(content), Content: &kernels.Content{ElementBytes: 1, Table: content}})
	return job
}

func TestAWaitForAKernelEnds(t *testing.T) {
	libraries := withKernelsShim(t, "SHIM_FUNCTION=cuStreamQuery", "SHIM_ACTION=600")
	if onDropIn(t, libraries) {
		return
	}
	g, device := NewWithT(t), open(t, nccl, 0, 1, nil)
	buffer := must(device.Alloc(ccl.Local, 64))
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	g.Expect(device.(kernels.Launcher).LaunchKernel(ctx, kernels.Fill, buffer, fillJob(0, []byte{1}))).To(MatchError(ccl.ErrTimeout))
	g.Expect(errors.Join(device.Free(buffer), device.Close())).To(Succeed())
}

func TestAKernelRunsOnlyWhereItCannotFault(t *testing.T) {
	if onDropIn(t, variant{}) {
		return
	}
	g, device := NewWithT(t), open(t, nccl, 0, 1, nil)
	launch := func(kernel kernels.Kernel, buffer ccl.Buffer, job *kernels.Job) error {
		return device.(kernels.Launcher).LaunchKernel(t.Context(), kernel, buffer, job)
	}
	// The drop-in does not map so small a buffer, and runs the kernel on a copy.
	own, pinned, content := must(device.Alloc(ccl.Local, 100)), must(device.Alloc(ccl.Host, 100)), patternOf(50)
	refusals := []error{
		launch(kernels.Fill, own, fillJob(51, content)),
		launch(kernels.Fill, own.Slice(0, 49), fillJob(0, content)),
		launch(kernels.Fill, own.Slice(8, 50), fillJob(0, content)),
		launch(kernels.Fill, pinned, fillJob(0, content)),
		launch(kernels.Fill, own, &kernels.Job{}),
		launch(kernels.Fill, ccl.Buffer{}, fillJob(0, content)),
	}
	g.Expect(refusals).To(HaveEach(MatchError(ccl.ErrInvalidArgument)))
	goldenErrors(t, "kernels-refused", refusals...)

	got, job := make([]byte, 100), fillJob(3, content)
	g.Expect(device.Write(own, got)).To(Succeed())
	g.Expect(launch(kernels.Fill, own.Slice(16, 60), job)).To(Succeed())
	g.Expect(device.Read(own, got)).To(Succeed())
	g.Expect(got).To(Equal(bytes.Join([][]byte{make([]byte, 19), content, make([]byte, 31)}, nil)))
	g.Expect(device.Write(own.Slice(30, 1), []byte{^got[30]})).To(Succeed())
	g.Expect(launch(kernels.Check, own.Slice(16, 60), job)).To(Succeed())
	g.Expect(job.Answer()).To(Equal(kernels.Answer{CheckedBytes: 50, Wrong: 1, FirstWrong: 14}))
	g.Expect(errors.Join(device.Free(own), device.Free(pinned), device.Close())).To(Succeed())
}

func TestTheMockRefusesAKernelThatRacesWithACall(t *testing.T) {
	if onDropIn(t, variant{messy: true}) {
		return
	}
	const size = 1 << 20
	g, device := NewWithT(t), open(t, nccl, 0, 1, nil)
	from, to, stream := must(device.Alloc(ccl.Local, size)), must(device.Alloc(ccl.Local, size)), must(device.NewStream())
	launch := func() error {
		return device.(kernels.Launcher).LaunchKernel(t.Context(), kernels.Check, to, fillJob(0, patternOf(64)))
	}
	g.Expect(device.Enqueue(t.Context(), ccl.Call{Kind: ccl.Copy, Stream: stream, Send: from, Recv: to, Count: size, DType: ccl.Uint8})).To(Succeed())
	g.Expect(launch()).To(MatchError(ContainSubstring("launching allcheck_check")))
	g.Expect(device.Sync(t.Context(), stream)).To(Succeed())
	g.Expect(launch()).To(Succeed())
}
