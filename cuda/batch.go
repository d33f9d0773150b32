//go:build linux && cgo

package cuda

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
)

// preparedBatch is groups of calls that have been checked, all on one communicator and one stream.
type preparedBatch struct {
	device *device
	// calls are the groups as they were given, groups are the same in the library's terms, and launches as C issues them.
	calls    [][]ccl.Call
	groups   [][]resolvedCall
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
	batch := &preparedBatch{device: d, calls: groups}
	for _, calls := range groups {
		group := make([]resolvedCall, len(calls))
		for i, call := range calls {
			group[i], err = d.resolve(call)
			if err != nil {
				return nil, err
			}
			group[i].position = i
		}
		batch.groups = append(batch.groups, group)
		batch.launches.add(group)
	}
	return batch.issue, nil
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

// issue hands all the groups to the library. It comes back from C only for one that fails or is still in progress.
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
