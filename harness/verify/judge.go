package verify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/ranklist"
)

func (c *placed) String() string {
	text := c.call.String()
	if c.Kind == ccl.Send {
		text = fmt.Sprintf("send and recv(%s x %d, %d places on)", c.DType, c.Count, c.call.Root)
	}
	return text + " on " + ranklist.Count(c.group.size) + c.circumstances()
}

func (l *layout) String() string {
	if len(l.calls) == 1 {
		return l.calls[0].String()
	}
	return fmt.Sprintf("%d calls starting with %s", len(l.calls), l.calls[0])
}

func (l *layout) failed(err error) error { return fmt.Errorf("%s: %w", l, err) }

// failedIn is for an error from enqueueing one group. Only the device can say which of several calls it belongs to.
func (l *layout) failedIn(group []*placed, err error) error {
	if len(group) == 1 {
		return fmt.Errorf("%s: %w", l.name(group[0]), err)
	}
	first := slices.Index(l.calls, group[0]) + 1
	return fmt.Errorf("the group of calls %d to %d of %d in flight: %w", first, first+len(group)-1, len(l.calls), err)
}

// name gives the call, and its place among those that were in flight.
func (l *layout) name(c *placed) string {
	if len(l.calls) == 1 {
		return c.String()
	}
	return fmt.Sprintf("%s, call %d of %d in flight", c, slices.Index(l.calls, c)+1, len(l.calls))
}

func (l *layout) wrong(c *placed, lines ...string) error {
	return ccl.Errorf(ErrWrong, "%s: %s", l.name(c), strings.Join(lines, "\nand "))
}

// tolerates reports a breach of a guarantee as a finding, if the device does not declare that guarantee.
func (r *Runner) tolerates(guarantee ccl.Feature, c *placed) bool {
	if r.Finding == nil || r.device.Info().Capabilities.Has(guarantee) {
		return false
	}
	example := c.Kind.String()
	if guarantee != ccl.UnchangedInputs {
		example += " of " + c.DType.String()
	}
	r.Finding(fmt.Sprintf("%s does not have %q, which the backend does not declare", example, guarantee))
	return true
}

// judge describes all the damage that belongs to the first call which has any.
func (r *Runner) judge(l *layout, found map[*region]*damage) error {
	earlier := append(r.recent, l.calls...)
	defer func() {
		earlier = slices.DeleteFunc(earlier, func(c *placed) bool { return c.output == nil })
		r.recent = slices.Clone(earlier[max(len(earlier)-keptRecent, 0):])
	}()
	maps.DeleteFunc(found, func(where *region, _ *damage) bool {
		return where.role == input && r.tolerates(ccl.UnchangedInputs, where.call) ||
			where.role == output && where.call.overflows() && r.tolerates(ccl.Saturating, where.call)
	})
	r.excuseKnownDefects(l, found)
	if l.inSwitch {
		r.excuseSwitch(found)
	}
	if len(found) == 0 {
		return nil
	}
	regions := slices.SortedFunc(maps.Keys(found), func(a, b *region) int {
		return cmp.Or(slices.Index(l.calls, a.call)-slices.Index(l.calls, b.call), cmp.Compare(a.role, b.role), a.start-b.start)
	})
	c := regions[0].call
	var lines []string
	for _, where := range regions {
		if where.call == c {
			lines = append(lines, where.describe(found[where], l.before, earlier[:slices.Index(earlier, c)]))
		}
	}
	return l.wrong(c, lines...)
}

func (g *region) describe(d *damage, before image, earlier []*placed) string {
	c := g.call
	elements, buffer := g.size/c.DType.Size(), "output"
	if !c.isInPlace() && (g.start+g.size == c.sendAt || g.start == c.sendAt+c.call.Send.Size) {
		buffer = "input"
	}
	switch g.role {
	case output:
		return d.describe(elements, "elements wrong", d.inOutput(c, before, earlier))
	case input:
		return d.describe(elements, "elements of the input changed", d.inBits())
	case unused:
		return d.describe(elements, "elements changed in a buffer that this rank has no part in", "")
	case guardBefore:
		return fmt.Sprintf("an overrun: %d guard bytes changed, from %d to %d bytes before the %s", d.count, g.size-d.last, g.size-d.ranges[0][0], buffer)
	default:
		return fmt.Sprintf("an overrun: %d guard bytes changed, from %d to %d bytes after the %s", d.count, d.ranges[0][0]+1, d.last+1, buffer)
	}
}

// checkBits makes the batch again. Results that round may lie anywhere within their bounds, but should be the same each time and on every rank.
// A result from a switch need only be the same on every rank.
func (r *Runner) checkBits(l *layout, first reading) error {
	second, err := r.perform(l)
	if err != nil {
		return err
	}
	wrong := []error{r.judge(l, second.damage)}
	for _, c := range l.calls {
		isFromSwitch := l.inSwitch && c.suitsSwitch()
		switch {
		case first.digests[c] == second.digests[c]:
		case isFromSwitch:
			r.Finding(fmt.Sprintf("a %s of %s in a switch gave other bits when it was repeated, within the error bound", c.Op, c.DType))
		case !r.tolerates(ccl.Repeatable, c):
			wrong = append(wrong, l.wrong(c, "the same call on the same input gave other bits the second time"))
		}
		if !c.rounds() && !isFromSwitch || c.Kind != ccl.AllReduce || c.Comm == Halves {
			continue
		}
		usual, err := r.agree(int(first.digests[c]), commonest)
		if err != nil {
			return err
		}
		if usual != int(first.digests[c]) && !r.tolerates(ccl.EqualOnAllRanks, c) {
			wrong = append(wrong, l.wrong(c, "the result's bits differ from other ranks'"))
		}
	}
	return cmp.Or(wrong...)
}
