package mock

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/tensor"
)

// Worker is a [group.Member] for pipeline tests, whose tensors are on the CPU.
// Its tensors are made, sent and received by one goroutine at a time, and freed when the test ends.
type Worker struct {
	name    string
	tensors *tensor.Scope

	mu     sync.Mutex
	groups map[group.ID]group.Group
}

// NewWorker returns a worker for this set's groups.
func (s *GroupSet) NewWorker(name string) *Worker {
	w := &Worker{name: name, groups: map[group.ID]group.Group{}}
	w.tensors = tensor.NewScope(s.deviceFor(w), ccl.Host)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.workers = append(s.workers, w)
	return w
}

// Name implements [group.Member].
func (w *Worker) Name() string { return w.name }

// Join implements [group.Member].
func (w *Worker) Join(_ context.Context, side group.Group) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups[side.ID()] = side
	return nil
}

// Leave implements [group.Member].
func (w *Worker) Leave(_ context.Context, id group.ID) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.groups, id)
	return nil
}

// Groups implements [group.Member].
func (w *Worker) Groups() []group.ID {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.groups))
}

// Group returns the worker's side of a group, or a [ccl.ErrInvalidArgument] if it is not in that.
func (w *Worker) Group(id group.ID) (group.Group, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	side, ok := w.groups[id]
	if !ok {
		return nil, ccl.Errorf(ccl.ErrInvalidArgument, "%s is not in a group %q", w.name, id)
	}
	return side, nil
}

// Tensor returns a vector of size elements, each set to value, a Go number.
func (w *Worker) Tensor(size int, dtype ccl.DType, value any) (*tensor.Tensor, error) {
	return w.tensors.Full(dtype, value, size)
}

// Check fails unless every tensor is on the worker's device, the CPU.
func (w *Worker) Check(tensors ...*tensor.Tensor) error {
	for i, t := range tensors {
		if t.Location() != ccl.Host {
			return fmt.Errorf("%s: tensor %d, %s, is on %s, want %s", w.name, i, t, t.Location(), ccl.Host)
		}
	}
	return nil
}

// Send gives one or several of the worker's tensors to another member, and returns when that has received them.
func (w *Worker) Send(ctx context.Context, id group.ID, to group.Member, tensors ...*tensor.Tensor) error {
	side, peer, err := w.findPeer(id, to)
	if err != nil {
		return err
	}
	if err := w.Check(tensors...); err != nil {
		return err
	}
	link := group.Link{Device: side.Device(), Comm: side.Comm(), Stream: side.SendStream()}
	return link.Send(ctx, peer, tensors...)
}

// Receive returns the tensors of another member's Send, having checked their device.
func (w *Worker) Receive(ctx context.Context, id group.ID, from group.Member) ([]*tensor.Tensor, error) {
	side, peer, err := w.findPeer(id, from)
	if err != nil {
		return nil, err
	}
	link := group.Link{Device: side.Device(), Comm: side.Comm(), Stream: side.RecvStream()}
	tensors, err := link.Receive(ctx, peer, w.tensors)
	if err != nil {
		return nil, err
	}
	return tensors, w.Check(tensors...)
}

// findPeer returns the worker's side of a group, and the other member's rank in it.
func (w *Worker) findPeer(id group.ID, other group.Member) (group.Group, int, error) {
	side, err := w.Group(id)
	if err != nil {
		return nil, 0, err
	}
	rank, err := side.RankOf(other)
	return side, rank, err
}
