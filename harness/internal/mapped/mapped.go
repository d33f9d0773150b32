// Package mapped gives the host direct access to device memory that is mapped into this process, as the mock's is.
package mapped

import "github.com/allcheck/allcheck/harness/ccl"

// Viewer is a device whose memory the host may use in place. It is a method, and no field of
// [ccl.Extras], so that a device which wraps another does not inherit it, and still sees every Read and Write.
type Viewer interface {
	// View returns the buffer's own bytes, which the caller may use until its next call on the device. It may change them
	// only if writes is set. View refuses whatever a Write, or else a Read, of the whole buffer would refuse.
	// It returns nil and no error if this buffer is not mapped.
	View(buffer ccl.Buffer, writes bool) ([]byte, error)
}

// View is [Viewer.View] for any device. It returns nil and no error if the device has no such method.
func View(device ccl.Device, buffer ccl.Buffer, writes bool) ([]byte, error) {
	viewer, ok := device.(Viewer)
	if !ok {
		return nil, nil
	}
	return viewer.View(buffer, writes)
}
