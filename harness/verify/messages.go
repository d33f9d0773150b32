package verify

import (
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
)

// String names the batch by its first call.
func (b *placedBatch) String() string {
	if len(b.calls) == 1 {
		return b.calls[0].String()
	}
	return fmt.Sprintf("%d calls starting with %s", len(b.calls), b.calls[0])
}

// nameOf gives the call, and its place among those that were in flight.
func (b *placedBatch) nameOf(c *placedCall) string {
	if len(b.calls) == 1 {
		return c.String()
	}
	return fmt.Sprintf("%s, call %d of %d in flight", c, c.index+1, len(b.calls))
}

// failed wraps an error of the device's that belongs to no one call of the batch.
func (b *placedBatch) failed(err error) error { return fmt.Errorf("%s: %w", b, err) }

// failedIn wraps an error from enqueueing one group. Only the device can say which of several calls it belongs to.
func (b *placedBatch) failedIn(group []*placedCall, err error) error {
	if len(group) == 1 {
		return fmt.Errorf("%s: %w", b.nameOf(group[0]), err)
	}
	first := group[0].index + 1
	last := first + len(group) - 1
	return fmt.Errorf("the group of calls %d to %d of %d in flight: %w", first, last, len(b.calls), err)
}

// wrong returns an [ErrWrong] for the call, with a line for each thing that is wrong with it.
func (b *placedBatch) wrong(c *placedCall, lines ...string) error {
	return ccl.Errorf(ErrWrong, "%s: %s", b.nameOf(c), strings.Join(lines, "\nand "))
}

// describe says what is wrong in the region, given what memory held before the batch and the calls that came earlier.
func (where *region) describe(d *damage, before image, earlier []*placedCall) string {
	elements := where.size / d.format.Size()
	switch where.role {
	case output:
		return d.describe(elements, "elements wrong", d.outputPattern(where.call, before, earlier))
	case input:
		return d.describe(elements, "elements of the input changed", d.bitPattern())
	case unused:
		return d.describe(elements, "elements changed in a buffer that this rank has no part in", "")
	default:
		return where.describeOverrun(d)
	}
}

// describeOverrun gives "an overrun: 3 guard bytes changed, from 1 to 4 bytes after the output; the first got 0, want 18".
func (where *region) describeOverrun(d *damage) string {
	first := d.samples[0]
	side := "after"
	nearest := first.Index + 1
	farthest := d.last + 1
	if where.role == guardBefore {
		side = "before"
		nearest = where.size - d.last
		farthest = where.size - first.Index
	}
	place := side + " the " + where.guardedBuffer()
	if d.count == 1 {
		return fmt.Sprintf("an overrun: 1 guard byte changed, %s %s: %s", counted(nearest, "byte"), place, d.gotAndWant(first))
	}
	return fmt.Sprintf("an overrun: %d guard bytes changed, from %d to %d bytes %s; the first %s",
		d.count, nearest, farthest, place, d.gotAndWant(first))
}

// guardedBuffer names the buffer beside a guard. The one buffer of a call in place counts as its output.
func (where *region) guardedBuffer() string {
	send := where.call.call.Send
	touchesInput := where.start+where.size == send.Offset || where.start == send.Offset+send.Size
	if touchesInput && !where.call.isInPlace() {
		return "input"
	}
	return "output"
}
