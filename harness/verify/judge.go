package verify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// keptRecent is how many calls before a batch are searched for the origin of stale data.
const keptRecent = 4

// judge removes from the inspection the damage that is excused. If any is left, it returns an [ErrWrong] that describes
// all that belongs to the first call which has any.
func (r *Runner) judge(batch *placedBatch, found inspection) error {
	defer r.remember(batch.calls)
	if found.isUnconfirmed() {
		return ccl.Errorf(ErrWrong, "%s: %s", batch, found.describeUnconfirmed())
	}
	maps.DeleteFunc(found.damage, func(where *region, d *damage) bool { return r.excuses(batch, where, d) })
	if len(found.damage) == 0 {
		return nil
	}

	regions := slices.SortedFunc(maps.Keys(found.damage), func(a, b *region) int {
		return cmp.Or(
			cmp.Compare(a.call.index, b.call.index),
			cmp.Compare(a.role, b.role),
			cmp.Compare(a.start, b.start),
		)
	})
	first := regions[0].call
	earlier := slices.Concat(r.recent, batch.calls[:first.index])
	var lines []string
	for _, where := range regions {
		if where.call == first {
			lines = append(lines, where.describe(found.damage[where], batch.before, earlier))
		}
	}
	return batch.wrong(first, lines...)
}

// remember adds the calls that had an output to the recent ones.
func (r *Runner) remember(calls []*placedCall) {
	for _, c := range calls {
		if c.output.size() > 0 {
			r.recent = append(r.recent, c)
		}
	}
	r.recent = slices.Delete(r.recent, 0, max(len(r.recent)-keptRecent, 0))
}

// excuses reports whether the damage is no failure. If so, it has told the runner's Finding or KnownDefect why.
func (r *Runner) excuses(batch *placedBatch, where *region, d *damage) bool {
	c := where.call
	if where.role == input {
		return r.tolerates(ccl.UnchangedInputs, c)
	}
	if where.role != output {
		return false
	}
	if c.overflows() && r.tolerates(ccl.Saturating, c) {
		return true
	}
	if d.isKnownDefect(c, batch.before) {
		r.KnownDefect(c.defect.Description)
		return true
	}
	if batch.wasInSwitch && d.fromSwitch == d.count {
		r.noteSwitchArithmetic(c.switchReduction)
		return true
	}
	return false
}

// tolerates is for a call that has broken a guarantee. If the device does not declare that one, and the runner takes
// findings, it reports a finding and returns true.
func (r *Runner) tolerates(guarantee ccl.Feature, c *placedCall) bool {
	if r.Finding == nil || r.device.Info().Capabilities.Has(guarantee) {
		return false
	}
	example := c.Kind.String()
	if guarantee != ccl.UnchangedInputs {
		example += " of " + c.DType.String()
	}
	r.Finding(fmt.Sprintf("%s breaks the guarantee of %q, which the backend does not declare", example, guarantee))
	return true
}

// checkSameBits makes the batch again, and returns an [ErrWrong] for the first thing that is wrong then. A result that
// rounds may lie anywhere within its bound, but should have the same bits each time and on every rank. All ranks must call it.
func (in *issuer) checkSameBits(batch *placedBatch, first inspection) error {
	r := in.Runner
	second, err := in.perform(batch)
	if err != nil {
		return err
	}
	wrong := []error{r.judge(batch, second)}
	for _, c := range batch.calls {
		digest := first.digests[c.outputRegion]
		wrong = append(wrong, r.judgeRepeat(batch, c, digest, second.digests[c.outputRegion]))

		mayDiffer := c.rounds() || batch.isFromSwitch(c)
		if !mayDiffer || c.Kind != ccl.AllReduce || c.Comm == Halves || c.Mode.has(Shrunk|InOneProcess) {
			continue
		}
		usual, err := r.agree(int(digest), commonest)
		if err != nil {
			return err
		}
		if usual != int(digest) && !r.tolerates(ccl.EqualOnAllRanks, c) {
			const format = "the result's bits differ from other ranks', within the error bound: its checksum is %08x, and the commonest is %08x"
			wrong = append(wrong, batch.wrong(c, fmt.Sprintf(format, digest, usual)))
		}
	}
	return cmp.Or(wrong...)
}

// judgeRepeat returns an [ErrWrong] if a call's two digests differ and should not. Those from a switch may.
func (r *Runner) judgeRepeat(batch *placedBatch, c *placedCall, first, second uint32) error {
	if first == second {
		return nil
	}
	if batch.isFromSwitch(c) {
		r.noteSwitchRepeat(c)
		return nil
	}
	if r.tolerates(ccl.Repeatable, c) {
		return nil
	}
	const format = "the same call on the same input gave other bits the second time: the result's checksum was %08x, and then %08x"
	return batch.wrong(c, fmt.Sprintf(format, first, second))
}
