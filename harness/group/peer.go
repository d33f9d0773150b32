package group

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Peer is one rank of a job. Like its device, it is used from one goroutine.
type Peer struct {
	device     ccl.Device
	store      ccl.Store
	rank, size int
	// joined counts the communicators made for each purpose, so that the next one's key is new.
	joined map[string]int
}

// NewPeer returns a rank's peer. It hands out the store's keys, so make one for each store and share it.
func NewPeer(device ccl.Device, store ccl.Store, rank, size int) *Peer {
	return &Peer{device: device, store: store, rank: rank, size: size, joined: map[string]int{}}
}

// connect makes a [Link] in which this peer has the rank, and leaves nothing if it fails. Its members give the same
// purpose, and since each waits for the others they also agree on how many they have made for it. No ids need agree.
func (p *Peer) connect(ctx context.Context, purpose string, rank, size int) (Link, error) {
	p.joined[purpose]++
	key := fmt.Sprintf("group/%x/%d", sha256.Sum256([]byte(purpose)), p.joined[purpose])
	stream, err := p.device.NewStream()
	if err != nil {
		return Link{}, err
	}
	comm, err := ccl.Join(ctx, p.device, p.store, key, rank, size)
	if err != nil {
		return Link{}, errors.Join(err, p.device.DestroyStream(stream))
	}
	return Link{Device: p.device, Comm: comm, Stream: stream}, nil
}

// invalid returns a [ccl.ErrInvalidArgument].
func invalid(format string, args ...any) error {
	return ccl.Errorf(ccl.ErrInvalidArgument, format, args...)
}
