package verify

import "github.com/allcheck/allcheck/harness/ccl"

// chunkSize stays in the processor's cache between being made and being copied.
const chunkSize = 512 << 10

// hostChecker is the [memoryChecker] for any device. It moves the bytes with Write and Read, a chunk at a time.
type hostChecker struct {
	device ccl.Device
	// chunk is all the host memory that a buffer of any size passes through.
	chunk []byte
}

func (h *hostChecker) fill(buffer ccl.Buffer, content image) error {
	for offset := 0; offset < content.size(); offset += chunkSize {
		chunk := h.chunkFor(content.size() - offset)
		content.render(chunk, offset)
		if err := h.device.Write(buffer.Slice(offset, len(chunk)), chunk); err != nil {
			return err
		}
	}
	return nil
}

func (h *hostChecker) check(buffer ccl.Buffer, want image) (inspection, error) {
	return h.checkRange(buffer, want, 0, want.size())
}

// checkRange is check for only the whole elements between two offsets.
func (h *hostChecker) checkRange(buffer ccl.Buffer, want image, start, end int) (inspection, error) {
	var found inspection
	for offset := start; offset < end; offset += chunkSize {
		chunk := h.chunkFor(end - offset)
		if err := h.device.Read(buffer.Slice(offset, len(chunk)), chunk); err != nil {
			return inspection{}, err
		}
		found.compare(chunk, offset, want)
	}
	return found, nil
}

// chunkFor returns room for as many of the remaining bytes as go in one chunk.
func (h *hostChecker) chunkFor(remaining int) []byte {
	size := min(remaining, chunkSize)
	if len(h.chunk) < size {
		h.chunk = make([]byte, min(2*size, chunkSize))
	}
	return h.chunk[:size]
}
