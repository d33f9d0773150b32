//go:build linux && cgo

package cuda

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
)

// preparedBatch is groups of calls that have been checked, all on one communicator and one stream.
type preparedBatch struct {
	device   *device
	calls    [][]ccl.Call
	groups   [][]resolved
	launches launches
}

// PrepareBatch lets the harness time calls as a C loop would make them: Go's checks, and its scheduler, stay out of their time.
// It returns nil unless the rank is timed, and all the calls go to the library on one communicator and one stream.
func (d *device) PrepareBatch(groups [][]ccl.Call) (issue func(context.Context) error, err error) {
	if !d.timed || !isOneQueue(groups) {
		return nil, nil
	}
	if err := d.checkThread(); err != nil {
		return nil, err
	}
	b := &preparedBatch{device: d, calls: groups}
	for _, calls := range groups {
		group := make([]resolved, len(calls))
		for i, call := range calls {
			if group[i], err = d.resolve(call); err != nil {
				return nil, err
			}
			group[i].position = i
		}
		b.groups = append(b.groups, group)
		b.launches.add(group)
	}
	return b.issue, nil
}

// isOneQueue reports whether there are calls, and each gives the library work on the same communicator and stream.
func isOneQueue(groups [][]ccl.Call) bool {
	for _, calls := range groups {
		if len(calls) == 0 {
			return false
		}
		first := groups[0][0]
		for _, call := range calls {
			if call.Kind == ccl.Copy || call.IsEmpty() || call.Comm != first.Comm || call.Stream != first.Stream {
				return false
			}
		}
	}
	return len(groups) > 0
}

func (b *preparedBatch) issue(ctx context.Context) error {
	d := b.device
	// A call that was made since the batch was prepared may have failed, and released the communicator.
	if _, err := d.liveComm(b.calls[0][0].Comm); err != nil {
		return err
	}
	if err := d.beginLaunch(b.groups[0]); err != nil {
		return err
	}
	for next := 0; next < len(b.groups); {
		last := b.launches.issueFrom(next)
		if err := d.endLaunch(ctx, b.groups[last.group], b.calls[last.group], last); err != nil {
			return err
		}
		next = last.group + 1
	}
	return nil
}
