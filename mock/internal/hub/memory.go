package hub

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
)

// Capacity is the memory of one mock GPU, and the pinned memory of one host.
const Capacity = 16 << 30

// New memory starts with junk, as a GPU's does. Past junkBytes it is left untouched, and costs nothing until used.
const (
	junk      = 0xa5
	junkBytes = 1 << 20
)

type allocation struct {
	gpu  gpu
	site string
	data []byte
	// shared is set for memory that the client may have mapped too.
	shared bool
	// lanes hold the accesses by calls that the host has not seen complete.
	lanes []lane
}

func (a *allocation) resource() trace.Resource {
	return trace.Resource{What: fmt.Sprintf("buffer of %d bytes", len(a.data)), Site: a.site}
}

func (c *client) alloc(location ccl.Location, size int, shared bool, site string) reply {
	owner := gpu{c.host, location}
	if size < 0 {
		return reply{err: c.misuse(ccl.ErrInvalidArgument, "alloc", site, "the size is %d", size)}
	}
	if free := Capacity - c.hub.used[owner]; size > free {
		return reply{err: ccl.Errorf(ccl.ErrOutOfMemory, "out of memory on mock %s: %d bytes wanted, %d free", location, size, free)}
	}
	if free, ok := c.hub.budget.Take(size); !ok {
		return reply{err: ccl.Errorf(ccl.ErrOutOfMemory, "out of host memory for the mock GPUs: %d bytes wanted, %d free", size, free)}
	}
	a, result := &allocation{gpu: owner, site: site}, reply{}
	if shared {
		result.shared, _ = a.mapShared(size) // the client sees that no descriptor comes
	}
	if a.shared = result.shared != nil; !a.shared {
		a.data = make([]byte, size)
	}
	c.hub.used[owner] += size
	fill(a.data[:min(size, junkBytes)], junk)
	result.values[0] = int64(c.add(a))
	return result
}

func (a *allocation) release(h *Hub) {
	h.budget.Release(len(a.data))
	if h.used[a.gpu] -= len(a.data); a.shared {
		dropPages(a.data)
	}
}

func fill(data []byte, value byte) {
	if len(data) > 0 {
		data[0] = value
		for done := 1; done < len(data); done *= 2 {
			copy(data[done:], data[:done])
		}
	}
}

func (c *client) free(handle uint64, offset int64, site string) error {
	a, err := find[*allocation](c, handle, "buffer", verb("free"), site)
	if err != nil {
		return err
	}
	if offset != 0 {
		return c.misuse(ccl.ErrInvalidArgument, "free", site, "this is %d bytes into the buffer created%s", offset, at(a.site))
	}
	if u := a.conflict(span{0, len(a.data), true}, nil); u != nil {
		return c.misuse(ccl.ErrMisuse, "free", site, "%s this buffer, and its stream has not been synced", u)
	}
	a.release(c.hub)
	c.release(handle, "freed", site)
	return nil
}

// locate returns the allocation that holds all of the buffer.
func (c *client) locate(buffer ccl.Buffer, noun string, what fmt.Stringer, site string) (*allocation, error) {
	if buffer.Handle == 0 {
		return nil, c.misuse(ccl.ErrInvalidArgument, what.String(), site, "the %s is not device or pinned memory", noun)
	}
	a, err := find[*allocation](c, buffer.Handle, noun, what, site)
	if err == nil && (buffer.Offset < 0 || buffer.Size < 0 || buffer.Size > len(a.data)-buffer.Offset) {
		err = c.misuse(ccl.ErrInvalidArgument, what.String(), site, "%d bytes at offset %d overrun the %s of %d bytes created%s",
			buffer.Size, buffer.Offset, noun, len(a.data), at(a.site))
	}
	return a, err
}

// window gives the host access to device memory, unless a call that it has not waited for also uses that.
func (c *client) window(buffer ccl.Buffer, writes bool, site string) reply {
	what := verb("read")
	if writes {
		what = "write"
	}
	a, err := c.locate(buffer, "buffer", what, site)
	if err != nil {
		return reply{err: err}
	}
	access := span{buffer.Offset, buffer.Offset + buffer.Size, writes}
	if u := a.conflict(access, nil); u != nil {
		return reply{err: c.misuse(ccl.ErrMisuse, string(what), site, "%s these bytes, and its stream has not been synced", u)}
	}
	return reply{window: a.data[access.start:access.end], owner: a}
}
