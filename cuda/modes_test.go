//go:build linux && cgo

package cuda_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

func TestEachModeIsDetectedByItsSymbol(t *testing.T) {
	symbolOf := map[ccl.Feature]string{
		ccl.GraphCapture:      "cuGraphLaunch",
		ccl.LibraryMemory:     "ncclMemFree",
		ccl.ManagedMemory:     "cuMemAllocManaged",
		ccl.RegisteredBuffers: "ncclCommRegister",
		ccl.SymmetricWindows:  "ncclCommWindowRegister",
		ccl.PreMulSum:         "ncclRedOpCreatePreMulSum",
		ccl.Shrink:            "ncclCommShrink",
	}
	// The version says that the library has them all.
	for name, lacking := range map[string][]ccl.Feature{
		"some":   {ccl.GraphCapture, ccl.SymmetricWindows, ccl.Shrink},
		"others": {ccl.LibraryMemory, ccl.ManagedMemory, ccl.RegisteredBuffers, ccl.PreMulSum},
	} {
		t.Run(name, func(t *testing.T) {
			want := map[ccl.Feature]bool{}
			for feature := range symbolOf {
				want[feature] = true
			}
			var hidden []string
			for _, feature := range lacking {
				hidden = append(hidden, symbolOf[feature])
				want[feature] = false
			}
			if onDropIn(t, variant{shim: true, hidden: hidden}) {
				return
			}
			g, d := NewWithT(t), open(t, nccl, 0, 1, nil)
			for feature, isDeclared := range want {
				g.Expect(d.Info().Capabilities.Has(feature)).To(Equal(isDeclared), "%s", feature)
			}
			g.Expect(d.Extras().Graphs != nil).To(Equal(want[ccl.GraphCapture]))
			g.Expect(d.Close()).To(Succeed())
		})
	}
}

func TestWhatTheUserHasTurnedOffIsUnsupported(t *testing.T) {
	if onDropIn(t, variant{env: []string{"NCCL_LOCAL_REGISTER=0", "NCCL_WIN_ENABLE=0", "NCCL_GRAPH_MIXING_SUPPORT=0"}}) {
		return
	}
	g, d := NewWithT(t), open(t, nccl, 0, 1, nil)
	comm := connectAlone(t.Context(), d)
	memory := must(d.Alloc(ccl.InLibrary, 4096))
	registrations := d.Extras().Registrations
	g.Expect(registrations.Register(comm, memory)).Error().To(MatchError(ccl.ErrUnsupported))
	g.Expect(registrations.RegisterWindow(t.Context(), comm, memory)).Error().To(MatchError(ccl.ErrUnsupported))
	g.Expect(d.Info().Require(ccl.GraphCapture)).To(MatchError(ccl.ErrUnsupported))
	g.Expect(errors.Join(d.Free(memory), d.Destroy(t.Context(), comm), d.Close())).To(Succeed())
}

func TestMistakesInTheModesNeverReachTheLibrary(t *testing.T) {
	if onDropIn(t, variant{}) {
		return
	}
	ctx, d := t.Context(), open(t, nccl, 0, 1, nil)
	extras := d.Extras()
	comm := connectAlone(ctx, d)
	null := must(extras.Threads.DefaultStream())
	buffer := must(d.Alloc(ccl.Local, 8))
	ofBytes := must(extras.PreMuls.FromHost(comm, ccl.Uint8, []byte{2}))
	sum := ccl.Call{Kind: ccl.AllReduce, Comm: comm, Stream: null, Send: buffer, Recv: buffer, Count: 1, DType: ccl.Int32, PreMul: ofBytes}
	maximum := sum
	maximum.Op = ccl.Max
	mistakes := []error{
		d.Enqueue(ctx, sum),
		d.Enqueue(ctx, maximum),
		errorOf(extras.PreMuls.FromHost(comm, ccl.BFloat16, []byte{0, 0, 0, 0})),
		extras.PreMuls.Destroy(ccl.PreMul{Handle: 99}),
		extras.Graphs.Launch(ctx, ccl.Graph{Handle: 99}, null),
		extras.Registrations.Deregister(ccl.Registration{Handle: 99}),
		d.DestroyStream(null),
		errorOf(extras.Comms.Shrink(ctx, comm, []int{0})),
		errorOf(extras.LocalRanks.NewStream(7)),
	}
	g := NewWithT(t)
	g.Expect(mistakes).To(HaveEach(MatchError(ccl.ErrInvalidArgument)))
	goldenErrors(t, "modes", mistakes...)
	g.Expect(extras.LocalRanks.Locate(d.Info().UUID)).Error().To(MatchError(ccl.ErrUnsupported))
	g.Expect(errors.Join(extras.PreMuls.Destroy(ofBytes), d.Free(buffer), d.Destroy(ctx, comm), d.Close())).To(Succeed())
}
