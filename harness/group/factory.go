package group

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
)

// ID names a group. A [Factory] never gives the same one twice.
type ID string

// Factory creates and destroys groups. The mock's GroupSet is one.
type Factory interface {
	// Create makes a group, and returns when every member has initialised its side.
	// A member's rank is its position, unless own, which may be nil, gives it another.
	Create(ctx context.Context, members []Member, own Communicator) (ID, error)
	// Destroy ends the group on every member. An unknown id does nothing.
	Destroy(ctx context.Context, id ID) error
}

// Member is something, such as a goroutine with a device, that can belong to groups. Members are compared with ==, so use a pointer.
type Member interface {
	// Name is how messages refer to the member.
	Name() string
	// Join initialises the member's side of a group. All the members' calls run at once.
	Join(ctx context.Context, side Group) error
	// Leave makes the member forget the group.
	Leave(ctx context.Context, id ID) error
	// Groups lists the groups that the member has joined and not left.
	Groups() []ID
}

// Communicator is one that the caller has made itself, and that has its own idea of the ranks.
type Communicator interface {
	// RankOf fails for a member that the communicator does not have.
	RankOf(member Member) (int, error)
}

// Group is one member's side of a group.
type Group interface {
	Communicator
	// ID is the one that [Factory.Create] returns.
	ID() ID
	// Members are in the order given to [Factory.Create].
	Members() []Member
	// Size is the number of members.
	Size() int
	// Rank is this member's own.
	Rank() int
	// Transport names what carries the data, such as "nccl" or "mock".
	Transport() string

	// Device holds the communicator and the two streams.
	Device() ccl.Device
	// Comm is this member's side of the group's communicator.
	Comm() ccl.Comm
	// SendStream and RecvStream are for this member's sends and its recvs.
	SendStream() ccl.Stream
	RecvStream() ccl.Stream
}
