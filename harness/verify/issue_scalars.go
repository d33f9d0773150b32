package verify

import "github.com/allcheck/allcheck/harness/ccl"

// A PreMulSum lives in one of two ways. A brief one is made just before its call and destroyed just after, as in PyTorch.
// Any other is made before the memory is filled, so a device scalar is not there yet, and lasts for the whole batch.

func (c *placedCall) hasBriefPreMul() bool { return c.ID%2 == 1 }

// makeLastingPreMuls makes those of the batch that are not brief, unless it has.
func (in *issuer) makeLastingPreMuls(batch *placedBatch) error {
	for _, c := range batch.calls {
		if !c.Mode.has(scalarModes) || !c.isMade() || c.hasBriefPreMul() {
			continue
		}
		if _, err := in.preMulOf(c); err != nil {
			return batch.failedIn([]*placedCall{c}, err)
		}
	}
	return nil
}

// preMulOf returns the call's, which it makes if need be, or the zero PreMul for a call that has no scalar.
func (in *issuer) preMulOf(c *placedCall) (ccl.PreMul, error) {
	if !c.Mode.has(scalarModes) {
		return ccl.PreMul{}, nil
	}
	preMul, isMade := in.preMuls[c.index]
	if isMade {
		return preMul, nil
	}
	var err error
	if c.Mode.has(HostScalar) {
		preMul, err = in.extras.PreMuls.FromHost(in.comm(&c.Step), c.DType, c.data.Scalar(c.member.rank))
	} else {
		preMul, err = in.extras.PreMuls.FromDevice(in.comm(&c.Step), c.DType, in.arena.Slice(c.scalarOffset, c.DType.Size()))
	}
	if err == nil {
		put(&in.preMuls, c.index, preMul)
	}
	return preMul, err
}

// destroyBriefPreMuls follows the enqueueing of the calls.
func (in *issuer) destroyBriefPreMuls(calls []*placedCall) error {
	for _, c := range calls {
		preMul, isMade := in.preMuls[c.index]
		if !isMade || !c.hasBriefPreMul() {
			continue
		}
		delete(in.preMuls, c.index)
		if err := in.extras.PreMuls.Destroy(preMul); err != nil {
			return err
		}
	}
	return nil
}
