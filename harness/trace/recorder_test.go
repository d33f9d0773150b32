package trace_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/mapped"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock"
)

func TestALeakListsWhatIsLeftAndWhereItWasMade(t *testing.T) {
	g := NewWithT(t)
	recorder := trace.NewRecorder(nil)
	var few, many error
	g.Expect(mock.Run(t.Context(), 1, func(r *mock.Rank) error {
		device := recorder.Device(r.Device())
		var buffers []ccl.Buffer
		alloc := func(sizes ...int) {
			for _, size := range sizes {
				buffers = append(buffers, must(device.Alloc(ccl.Local, size)))
			}
		}
		alloc(64, 64)
		stream := must(device.NewStream())
		few = recorder.Summary().Leak
		alloc(1, 2, 3, 4, 5, 6, 7, 8, 9)
		err := device.DestroyStream(stream)
		many = recorder.Summary().Leak
		for _, buffer := range buffers {
			err = errors.Join(err, device.Free(buffer))
		}
		return err
	})).To(Succeed())
	g.Expect(recorder.Summary()).To(BeZero())
	g.Expect(few).To(MatchError(ccl.ErrLeak))
	golden.Failure(t, "leak", failureOf(t, few)+"\n"+failureOf(t, many))
}

// mappedDevice has only a View.
type mappedDevice struct {
	ccl.Device
	memory []byte
}

func (d mappedDevice) View(ccl.Buffer, bool) ([]byte, error) { return d.memory, nil }

func TestAViewIsRecordedAsTheAccessThatItStandsFor(t *testing.T) {
	g := NewWithT(t)
	recorder := trace.NewRecorder(nil)
	log := recorder.Log()
	buffer := ccl.Buffer{Handle: 1, Size: 4}
	viewer := mappedDevice{memory: make([]byte, 4)}

	g.Expect(mapped.View(recorder.Device(struct{ ccl.Device }{viewer}), buffer, true)).To(BeNil())
	g.Expect(mapped.View(recorder.Device(mappedDevice{}), buffer, true)).To(BeNil())
	g.Expect(mapped.View(recorder.Device(viewer), buffer, false)).To(HaveLen(4))
	g.Expect(log.Entries()).To(BeEmpty())
	g.Expect(mapped.View(recorder.Device(viewer), buffer, true)).To(HaveLen(4))
	g.Expect(log.Entries()).To(ConsistOf(And(HaveField("Name", "write"), HaveField("Writes", ConsistOf(buffer)))))
}
