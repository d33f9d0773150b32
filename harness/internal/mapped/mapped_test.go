package mapped_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/mapped"
	"github.com/allcheck/allcheck/mock"
)

// wrapper is a user's device around another.
type wrapper struct{ ccl.Device }

// The mock cannot import this package, so no compiler holds its device to the interface.
func TestTheMocksMemoryCanBeViewedButNotThroughAWrapper(t *testing.T) {
	var wrapped []byte
	written := make([]byte, 3)
	err := mock.Run(t.Context(), 1, func(r *mock.Rank) error {
		device := r.Device()
		buffer, err := device.Alloc(ccl.Local, 1<<20)
		if err != nil {
			return err
		}
		part := buffer.Slice(100, len(written))
		view, err := mapped.View(device, part, true)
		if err != nil {
			return err
		}
		copy(view, "abc")
		wrapped, err = mapped.View(wrapper{device}, part, false)
		return errors.Join(err, device.Read(part, written), device.Free(buffer))
	})
	g := NewWithT(t)
	g.Expect(string(written), err).To(Equal("abc"))
	g.Expect(wrapped).To(BeNil())
}
