package verify

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/mapped"
)

// viewSize is the most that is filled or checked between two calls on the device, by which a rank shows its progress.
const viewSize = 16 << 20

// mappedChecker is the [memoryChecker] that works in place on memory that is mapped into this process, as the mock's is.
// That saves a copy of every byte. It leaves any other buffer to its fallback.
type mappedChecker struct {
	device   ccl.Device
	fallback memoryChecker
}

func (m mappedChecker) fill(buffer ccl.Buffer, content image) error {
	for offset := 0; offset < content.size(); offset += viewSize {
		memory, err := mapped.View(m.device, buffer.Slice(offset, min(content.size()-offset, viewSize)), true)
		if err != nil {
			return err
		}
		if memory == nil {
			return m.fallback.fill(buffer, content)
		}
		content.render(memory, offset)
	}
	return nil
}

func (m mappedChecker) check(buffer ccl.Buffer, want image) (inspection, error) {
	var found inspection
	for offset := 0; offset < want.size(); offset += viewSize {
		memory, err := mapped.View(m.device, buffer.Slice(offset, min(want.size()-offset, viewSize)), false)
		if err != nil {
			return inspection{}, err
		}
		if memory == nil {
			return m.fallback.check(buffer, want)
		}
		found.compare(memory, offset, want)
	}
	return found, nil
}
