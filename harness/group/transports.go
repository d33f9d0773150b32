package group

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// Manager moves tensors, with their shapes and dtypes, over one transport. It is safe for concurrent use on different links.
type Manager interface {
	// Accepts reports whether the transport can reach memory there.
	Accepts(location ccl.Location) bool
	// Send refuses tensors that the transport does not accept, before it sends anything.
	Send(ctx context.Context, link Link, to int, tensors ...*tensor.Tensor) error
	// Receive likewise refuses a scope.
	Receive(ctx context.Context, link Link, from int, into *tensor.Scope) ([]*tensor.Tensor, error)
}

// Transports is a registry of managers, each made on first use. It is safe for concurrent use.
type Transports struct {
	mu       sync.RWMutex
	managers map[string]func() (Manager, error)
}

// builtInTransports says which memory each can reach.
var builtInTransports = map[string]func(ccl.Location) bool{
	"nccl": func(at ccl.Location) bool { return at != ccl.Host },
	"gloo": func(at ccl.Location) bool { return at == ccl.Host },
	"nixl": func(ccl.Location) bool { return true },
	"mock": func(ccl.Location) bool { return true },
}

// NewTransports returns a registry with "nccl" for GPU memory, "gloo" for host memory, and "nixl" and "mock" for both.
func NewTransports() *Transports {
	t := &Transports{managers: map[string]func() (Manager, error){}}
	for name, accepts := range builtInTransports {
		t.managers[name] = sync.OnceValues(func() (Manager, error) { return NewManager(name, accepts), nil })
	}
	return t
}

// Register adds a transport. Its manager is made at most once, even if that fails.
// It refuses an empty name, one that is taken, and a nil build.
func (t *Transports) Register(name string, build func() (Manager, error)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if name == "" || build == nil || t.managers[name] != nil {
		return invalid("a transport needs a function to make it and a name of its own, not %q", name)
	}
	t.managers[name] = sync.OnceValues(build)
	return nil
}

// Names lists the transports, sorted.
func (t *Transports) Names() []string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Sorted(maps.Keys(t.managers))
}

// Get returns a transport's one manager, which it makes on first use. It fails for a name that is not registered.
func (t *Transports) Get(name string) (Manager, error) {
	t.mu.RLock()
	build := t.managers[name]
	t.mu.RUnlock()
	if build == nil {
		return nil, invalid("unknown transport %q (known: %s)", name, strings.Join(t.Names(), ", "))
	}
	return build()
}

// NewManager returns a manager that moves tensors by the sends and recvs of a device whose [ccl.Info.Transport] is name.
func NewManager(name string, accepts func(ccl.Location) bool) Manager {
	return &manager{name: name, accepts: accepts}
}

type manager struct {
	name    string
	accepts func(ccl.Location) bool
}

func (m *manager) Accepts(location ccl.Location) bool { return m.accepts(location) }

// check fails unless the transport reaches the memory, and the link is one of its own.
func (m *manager) check(link Link, locations ...ccl.Location) error {
	for _, location := range locations {
		if !m.accepts(location) {
			return invalid("transport %s cannot reach memory on %s", m.name, location)
		}
	}
	if link.Device == nil {
		return invalid("transport %s was given no link", m.name)
	}
	if theirs := link.Device.Info().Transport; theirs != m.name {
		return invalid("transport %s was given a link of transport %q", m.name, theirs)
	}
	return nil
}

func (m *manager) Send(ctx context.Context, link Link, to int, tensors ...*tensor.Tensor) error {
	locations := make([]ccl.Location, len(tensors))
	for i, t := range tensors {
		if t == nil {
			return invalid("tensor %d is nil", i)
		}
		locations[i] = t.Location()
	}
	if err := m.check(link, locations...); err != nil {
		return err
	}
	return link.Send(ctx, to, tensors...)
}

func (m *manager) Receive(ctx context.Context, link Link, from int, into *tensor.Scope) ([]*tensor.Tensor, error) {
	if err := m.check(link, into.Location()); err != nil {
		return nil, err
	}
	return link.Receive(ctx, from, into)
}
