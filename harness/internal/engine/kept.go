package engine

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// keptComm is a communicator that outlives the body which made it.
type keptComm struct {
	name string
	comm ccl.Comm
}

// KeptComm returns the communicator of that name, and joins it if this process has not yet.
func (s *Session) KeptComm(name string, rank, size int) (ccl.Comm, error) {
	w := s.worker
	if i := slices.IndexFunc(w.kept, func(k keptComm) bool { return k.name == name }); i >= 0 {
		return w.kept[i].comm, nil
	}
	comm, err := ccl.Join(s.Context, s.Device, s.Store, "kept/"+name, rank, size)
	if err != nil {
		return ccl.Comm{}, err
	}
	w.recorder.Keep(comm)
	w.kept = append(w.kept, keptComm{name, comm})
	return comm, nil
}

// destroyKept goes in the order in which they were made, which all their ranks share.
func (w *Worker) destroyKept() error {
	for _, kept := range w.kept {
		if err := w.device.Destroy(w.ctx, kept.comm); err != nil {
			return err
		}
	}
	return nil
}
