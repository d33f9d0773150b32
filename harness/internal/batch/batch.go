// Package batch issues many groups of calls back to back, with as little between them as the device allows.
package batch

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Preparer is a device that can check calls ahead of issuing them. It is a method, and no field of [ccl.Extras],
// so that a device which wraps another does not inherit it, and still sees every call in its own Enqueue.
type Preparer interface {
	// PrepareBatch checks the groups and issues none. The function that it returns does what an Enqueue of each group
	// in turn would, and stops at the first failure. The function is nil if the device has no faster way for these groups.
	// The groups, and all that they refer to, must stay as they are until the function has returned.
	PrepareBatch(groups [][]ccl.Call) (issue func(context.Context) error, err error)
}

// Prepare is [Preparer.PrepareBatch] for any device. Without an error, the function that it returns is never nil.
func Prepare(device ccl.Device, groups [][]ccl.Call) (issue func(context.Context) error, err error) {
	if preparer, ok := device.(Preparer); ok {
		issue, err := preparer.PrepareBatch(groups)
		if issue != nil || err != nil {
			return issue, err
		}
	}
	return func(ctx context.Context) error {
		for _, group := range groups {
			if err := device.Enqueue(ctx, group...); err != nil {
				return err
			}
		}
		return nil
	}, nil
}
