package ccl

import (
	"context"
	"fmt"
	"io"
	"time"
)

// Backend plugs a library into the harness. Name and Open are required.
type Backend struct {
	// Name is what users write in the backends setting. One that ends in ":NAME", such as
	// "torch:NAME", stands for every name with that prefix, and runs only when named.
	Name string
	// Open runs in each rank process. It returns an [ErrUnavailable] if the library cannot run here.
	Open func(ctx context.Context, seat Seat) (Device, error)

	// Serve runs in the driver before a world's ranks start. The address reaches them
	// as [Seat.Service], and the service is closed after the last one has ended.
	Serve func(settings Settings) (address string, service io.Closer, err error)
	// CheckFault is set by a backend that injects what the mock.fault setting names, as package fault has any
	// backend do. It runs in the driver before anything starts. Other backends refuse that setting.
	CheckFault func(settings Settings) error
	// Survey makes this a GPU backend: its world sizes follow the number of GPUs, and its specs run one at a time.
	// It runs in a process of its own before any rank starts, and returns an [ErrUnavailable] if there is no GPU to use.
	Survey func(settings Settings) (Inventory, error)
	// Installed lists the GPUs for this backend that the host has, usable or not. It runs in
	// the driver, so it must not call the library. "backends: auto" may not pass over any.
	Installed func() []string
	// MayUseGPUs runs the specs one at a time for a backend that has no Survey.
	MayUseGPUs bool
	// OnRequest keeps the backend out of "backends: auto".
	OnRequest bool
	// StartUp is how much longer than the init-timeout Open may take.
	StartUp time.Duration
}

// Settings holds the value of every setting as text, by key: "python", "nccl.library" and so on.
type Settings map[string]string

// Inventory is what [Backend.Survey] finds.
type Inventory struct {
	// GPUs describes each usable GPU, by ordinal.
	GPUs []Info
	// Shared is true where the settings let ranks share a GPU.
	Shared bool
	// Notes say what else was found. Warnings say what will go unwatched, and are part of a run's summary.
	Notes, Warnings []string
	// Incidents, if set, returns what has gone wrong with the GPUs since the last call. It is called after every spec.
	Incidents func() []Incident `json:"-"`
}

// Seat tells a backend which rank it is opening a device for.
type Seat struct {
	// Backend is the name that the user gave.
	Backend string
	// Rank and Size place the process in the whole job; LocalRank and LocalSize, among those of its host that see the same GPUs.
	Rank, Size           int
	LocalRank, LocalSize int
	// Host is this host's name, and Hosts is how many the job has.
	Host  string
	Hosts int
	// Address is the IP address at which the other hosts reach this one, and Interface the one that has it. Both are empty on one host.
	Address, Interface string
	// Timeout bounds each wait, even where its context has no deadline.
	Timeout time.Duration
	// Timed means that the rank's calls will be timed. The backend should then add nothing to them, even
	// if a call may outlast its context as a result: the driver kills a rank that does not return.
	Timed bool
	// Store is shared by the job's ranks.
	Store Store
	// Service is the address that [Backend.Serve] returned.
	Service string
	// Settings are the driver's.
	Settings Settings
}

// Store is where ranks meet before they have a communicator. It is safe for concurrent use.
type Store interface {
	// Set publishes a value to every rank.
	Set(ctx context.Context, key string, value []byte) error
	// Get waits until all the keys are set, and returns their values in order.
	Get(ctx context.Context, keys ...string) ([][]byte, error)
}

// Join makes a communicator of size ranks: rank 0 makes its id and shares it under key.
// Every rank calls it with the same key, and it returns when all have. A key serves for one communicator only.
func Join(ctx context.Context, device Device, store Store, key string, rank, size int) (Comm, error) {
	id, err := shareID(ctx, device, store, key, rank)
	if err != nil {
		return Comm{}, err
	}
	return device.Connect(ctx, id, rank, size)
}

// shareID makes and publishes an id on rank 0, and waits for that one on any other.
func shareID(ctx context.Context, device Device, store Store, key string, rank int) (UniqueID, error) {
	if rank == 0 {
		id, err := device.NewID()
		if err != nil {
			return UniqueID{}, err
		}
		return id, store.Set(ctx, key, id[:])
	}
	values, err := store.Get(ctx, key)
	if err != nil {
		return UniqueID{}, fmt.Errorf("the communicator's rank 0 has not shared its id: %w", err)
	}
	var id UniqueID
	copy(id[:], values[0])
	return id, nil
}
