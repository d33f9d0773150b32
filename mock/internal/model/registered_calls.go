package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/finding"
)

// If one rank passes a registered buffer to a call, all must: see usage/bufferreg.rst. In a collective, the same goes for a buffer
// in a symmetric window, and some buffers must also be at one offset of one window: see registrationCheck in misc/argcheck.cc.

// findRegistrations sets those of the call's buffers.
func (c *client) findRegistrations(next *call) error {
	if !next.isLaunched() || len(next.member.extras.registrations) == 0 {
		return nil
	}
	for i, used := range [...]*operand{&next.send, &next.recv} {
		for _, r := range next.member.extras.registrations[used.allocation] {
			if err := c.considerRegistration(next, used, r, operandNouns[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// registrations returns the handles of the registrations and windows that the call relies on.
func (c *call) registrations() []uint64 {
	var handles []uint64
	for _, used := range c.operands() {
		if used.registration != nil {
			handles = append(handles, used.registration.handle)
		}
	}
	return handles
}

// considerRegistration makes the registration the operand's, if it is the best so far.
func (c *client) considerRegistration(next *call, used *operand, r *registration, noun string) error {
	end := r.memory.Offset + r.memory.Size
	usesWindows := !next.Kind.HasPeer() || next.oneSided != nil
	isInWindow := usesWindows && r.isSymmetric && r.memory.Offset <= used.start && used.start < end
	switch {
	case isInWindow && used.isInSymmetricWindow():
		return c.misuse(invalidArgument, action{call: next}, "the %s is in two symmetric windows, registered%s and%s",
			noun, at(used.registration.site), at(r.site))
	case isInWindow && used.end > end:
		return c.misuse(overrun, action{call: next}, "the %s ends %d bytes past the window registered%s", noun, used.end-end, at(r.site))
	case isInWindow, used.registration == nil && r.covers(used.start, used.end):
		used.registration = r
	}
	return nil
}

func (o operand) isInSymmetricWindow() bool {
	r := o.registration
	return r != nil && r.isSymmetric && r.memory.Offset <= o.start && o.end <= r.memory.Offset+r.memory.Size
}

// checkRegistrations fails a match, all of whose calls have come, if their buffers are not registered alike.
func (m *match) checkRegistrations() {
	isRegistered := func(c *call) bool { return c != nil && (c.send.registration != nil || c.recv.registration != nil) }
	if !slices.ContainsFunc(m.calls, isRegistered) {
		return
	}
	modes := []accessMode{reading, writing}
	if m.first.Kind.HasPeer() {
		modes = modes[:1]
	}
	for _, mode := range modes {
		calls := map[int]trace.Call{}
		for _, c := range m.calls {
			if described, isCompared := c.describeRegistration(mode); isCompared {
				calls[c.member.label] = described
			}
		}
		if mismatch, ok := errors.AsType[*trace.MismatchError](trace.Match(m.comm.name, m.key.index+1, calls)); ok {
			found := finding.Among(mismatch, slices.Collect(maps.Keys(calls)), minority(calls))
			m.fail(found.Titled(mismatch.Differs + "s differ in " + m.calls[0].brief()))
			return
		}
	}
}

// describeRegistration returns the terms on which ranks must agree for the buffer that the call reads, or the one that it writes.
// A transfer has one buffer, whatever the mode.
func (c *call) describeRegistration(mode accessMode) (described trace.Call, isCompared bool) {
	used, noun := c.send, "send buffer"
	if mode == writing || c.Kind == ccl.Recv {
		used, noun = c.recv, "recv buffer"
	}
	if used.end == used.start {
		return trace.Call{}, false
	}
	state, where := "none", "is not registered"
	var place []trace.Term
	switch r := used.registration; {
	case used.isInSymmetricWindow() && !c.Kind.HasPeer():
		if c.isInPlaceAtItsRank() {
			return trace.Call{}, false
		}
		offset := used.start - r.memory.Offset
		state, where = "symmetric", fmt.Sprintf("is at byte %d of symmetric window %d, registered%s", offset, r.window.number, at(r.site))
		if needsOnePlace(c.Kind, mode) {
			place = []trace.Term{{Name: "window", Value: fmt.Sprint(r.window.number)}, {Name: "offset", Value: fmt.Sprint(offset)}}
		}
	case c.graph != 0:
		// NCCL registers the buffers of a graph by itself.
		state, where = "plain", "is in no symmetric window"
	case r != nil:
		state, where = "plain", "is registered"+at(r.site)
	}
	terms := append([]trace.Term{{Name: "registration", Value: state}}, place...)
	return trace.Call{Text: fmt.Sprintf("%s, whose %s %s", c.describe().Text, noun, where), Site: c.site, Terms: terms}, true
}

// needsOnePlace reports whether the buffer must be at the same offset of the same window on every rank.
func needsOnePlace(kind ccl.Kind, mode accessMode) bool {
	if mode == reading {
		return kind == ccl.AllReduce || kind == ccl.AllToAll || kind == ccl.ReduceScatter || kind == ccl.Gather
	}
	return kind == ccl.AllReduce || kind == ccl.AllToAll || kind == ccl.AllGather || kind == ccl.Scatter
}

// isInPlaceAtItsRank is true of a gather or a scatter in the in-place form, where the place of the short buffer depends on the rank.
func (c *call) isInPlaceAtItsRank() bool {
	ownBlock := c.Comm.Rank * c.Count * c.DType.Size()
	distance := c.Send.Offset - c.Recv.Offset
	return c.Send.Handle == c.Recv.Handle && (c.Kind == ccl.Gather && distance == ownBlock || c.Kind == ccl.Scatter && distance == -ownBlock)
}
