package bridge

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/timing"
)

var (
	pythonPath     = regexp.MustCompile(`/[^\s()]*/python[\d.]*`)
	libraryVersion = regexp.MustCompile(`(torch|Paddle|JAX) \d+\.\d+\S*`)
	torchBackends  = regexp.MustCompile(`\(it has: gloo[^)]*\)`)
	freeBytes      = regexp.MustCompile(`has \d+ free`)
)

// expectFailure holds an error against its kind, unless that is nil, and against its golden file.
func expectFailure(t *testing.T, name string, err, kind error) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(err).To(HaveOccurred(), name)
	if kind != nil {
		g.Expect(err).To(MatchError(kind), name)
	}
	text := pythonPath.ReplaceAllString(err.Error(), "PYTHON")
	text = libraryVersion.ReplaceAllString(text, "$1 VERSION")
	text = torchBackends.ReplaceAllString(text, "(it has: gloo, ...)")
	text = freeBytes.ReplaceAllString(text, "has N free")
	golden.Failure(t, name, text)
}

// onlyRank is the seat of a job's one rank.
func onlyRank(backend, python string) ccl.Seat {
	return ccl.Seat{
		Backend:   backend,
		Size:      1,
		LocalSize: 1,
		Timeout:   time.Minute,
		Store:     &kv.Store{},
		Settings:  ccl.Settings{"python": python},
	}
}

// barePython returns an interpreter that has no packages.
func barePython(t *testing.T) string {
	folder := t.TempDir()
	if output, err := exec.Command(testenv.Python(t, "venv"), "-m", "venv", "--without-pip", folder).CombinedOutput(); err != nil {
		testenv.Missing(t, "needs Python's venv: "+string(output))
	}
	return filepath.Join(folder, "bin/python")
}

// fakePython returns a shell script in the interpreter's place.
func fakePython(t *testing.T, script string) string {
	path := filepath.Join(t.TempDir(), "python")
	NewWithT(t).Expect(os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700)).To(Succeed())
	return path
}

func TestAMissingPackageIsNamed(t *testing.T) {
	t.Setenv("PYTHONPATH", "")
	python := barePython(t)
	for name, tc := range map[string]struct {
		backend ccl.Backend
		named   string
	}{
		"no-torch":  {backend: Gloo(), named: "gloo"},
		"no-nixl":   {backend: NIXL(), named: "nixl"},
		"no-paddle": {backend: Paddle(), named: "paddle:gloo"},
		"no-jax":    {backend: XLA(), named: "xla"},
	} {
		_, err := tc.backend.Open(t.Context(), onlyRank(tc.named, python))
		expectFailure(t, name, err, ccl.ErrUnavailable)
	}
}

func TestAnInterpreterThatDoesNotWorkIsNamed(t *testing.T) {
	_, err := Torch().Open(t.Context(), onlyRank("torch:gloo", "/absent/python"))
	expectFailure(t, "no-python", err, ccl.ErrUnavailable)
	_, err = Torch().Open(t.Context(), onlyRank("torch:gloo", fakePython(t, "exit 2")))
	expectFailure(t, "python-exits", err, ccl.ErrUnavailable)
}

func TestAHelperThatNeverAnswersIsKilled(t *testing.T) {
	seat := onlyRank("gloo", "")
	seat.Timeout = 100 * time.Millisecond
	times := timing.Bridge{StartUp: 50 * time.Millisecond, ExitGrace: time.Millisecond}
	// Open returns only once the process is gone.
	_, err := open(t.Context(), seat, choice{python: fakePython(t, "exec sleep 600")}, times)
	expectFailure(t, "python-hangs", err, ccl.ErrTimeout)
}

func TestTheLibrariesAreKeptToTheRightInterface(t *testing.T) {
	g := NewWithT(t)
	onLoopback := "GLOO_SOCKET_IFNAME=" + loopbackInterface()
	g.Expect(defaultVariables(ccl.Seat{}, "")).To(ContainElements(onLoopback, "UCX_TLS=sm,tcp"))
	g.Expect(defaultVariables(ccl.Seat{Address: "127.0.0.1"}, "cuda")).To(And(ContainElement(onLoopback), Not(ContainElement(HavePrefix("UCX_TLS")))))
	g.Expect(defaultVariables(ccl.Seat{Address: "192.0.2.1", Interface: "eth1"}, "")).
		To(And(ContainElement("GLOO_SOCKET_IFNAME=eth1"), Not(ContainElement(HavePrefix("UCX")))))
}

func TestABackendThatPaddleLacksIsNamed(t *testing.T) {
	python := testenv.Python(t, "paddle")
	t.Parallel()
	_, err := Paddle().Open(t.Context(), onlyRank("paddle:bkcl", python))
	expectFailure(t, "paddle-lacks-backend", err, ccl.ErrUnavailable)
}

func useTinyBackend(t *testing.T, fault string) { setenv(t, withTinyBackend(fault)) }

func TestAHelperLearnsExactlyWhatABackendTakes(t *testing.T) {
	g := NewWithT(t)
	seat := onlyRank("torch:tiny", testenv.Python(t, "torch"))
	seat.Settings["torch.import"] = "tiny_backend"
	useTinyBackend(t, "")
	tiny, err := Torch().Open(t.Context(), seat)
	g.Expect(err).NotTo(HaveOccurred())
	defer tiny.Close()

	want := ccl.Capabilities{}.Add(ccl.AllReduce, ccl.Broadcast, ccl.AllGather, ccl.Copy, ccl.HostMemory)
	for _, dtype := range []ccl.DType{ccl.Float32, ccl.Int32, ccl.Int64, ccl.Uint8} {
		want.Add(dtype, ccl.Reduction{DType: dtype, Op: ccl.Sum})
	}
	g.Expect(tiny.Info().Capabilities).To(Equal(want))
}

// One helper serves for all, so that torch is imported once: a helper outlives an open that has failed.
func TestWhatAHelperRefuses(t *testing.T) {
	g := NewWithT(t)
	python := testenv.Python(t, "torch")
	useTinyBackend(t, "broken")
	seat := onlyRank("", python)
	times := timing.Default().Bridge
	h, err := startHelper(seat, choice{python: python}, times.ExitGrace)
	g.Expect(err).NotTo(HaveOccurred())
	defer h.stop()
	var library description
	openTorch := func(backend string, torch settings.Torch) error {
		request := newOpenRequest(seat, choice{library: torchLibrary, backend: backend, torch: torch}, times)
		return h.do(t.Context(), exchange{request: request, result: &library, limit: times.StartUp})
	}

	expectFailure(t, "torch-lacks-backend", openTorch("tiny", settings.Torch{}), ccl.ErrUnavailable)
	expectFailure(t, "no-module", openTorch("tiny", settings.Torch{Import: "absent"}), ccl.ErrUnavailable)
	expectFailure(t, "no-device", openTorch("tiny", settings.Torch{Import: "tiny_backend", Device: "hpu"}), ccl.ErrUnavailable)

	g.Expect(openTorch("gloo", settings.Torch{})).To(Succeed())
	expectMistakesRefused(t, &device{helper: h, info: library.info(), memory: newHostMemory(seat, torchLibrary)})

	// This comes last, since it leaves the probe's group behind.
	err = openTorch("tiny", settings.Torch{Import: "tiny_backend"})
	g.Expect(err).NotTo(MatchError(ccl.ErrUnavailable), "any other error in a probe is a failure")
	expectFailure(t, "probe-fails", err, nil)
}

func expectMistakesRefused(t *testing.T, d *device) {
	g := NewWithT(t)
	ctx := t.Context()
	comm, err := ccl.Join(ctx, d, &kv.Store{}, "id", 0, 1)
	g.Expect(err).NotTo(HaveOccurred())
	stream, err := d.NewStream()
	g.Expect(err).NotTo(HaveOccurred())
	buffer, err := d.Alloc(ccl.Local, 8)
	g.Expect(err).NotTo(HaveOccurred())

	send := ccl.Call{Kind: ccl.Send, Comm: comm, Stream: stream, Send: buffer, Count: 1, DType: ccl.Float32}
	expectFailure(t, "lone-send-to-self", d.Enqueue(ctx, send), ccl.ErrInvalidArgument)

	askew := buffer
	askew.Offset = 1
	expectFailure(t, "overrun", d.Write(askew, make([]byte, 8)), ccl.ErrInvalidArgument)
	sum := ccl.Call{Kind: ccl.AllReduce, Comm: comm, Stream: stream, Send: askew, Recv: askew, Count: 1, DType: ccl.Float32}
	g.Expect(d.Enqueue(ctx, sum)).To(Succeed())
	expectFailure(t, "misaligned", d.Sync(ctx, stream), ccl.ErrInvalidArgument)
	g.Expect(d.Sync(ctx, stream)).To(Succeed(), "a failure is reported once")

	g.Expect(d.Free(buffer)).To(Succeed())
	expectFailure(t, "freed-twice", d.Free(buffer), ccl.ErrInvalidArgument)
}
