package group

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/internal/timing"
)

// RingConfig describes a set of rings.
type RingConfig struct {
	// Endpoints has a host:port for each rank of the rings, in rank order. Own is this rank's.
	Endpoints []string
	Own       string
	// Rings is how many communicators to make, from 1 to 1,024.
	Rings int
	// WaitFor, if not 0, is how long rank 0 first waits until the other endpoints accept connections.
	WaitFor time.Duration
	// Global, if set, is a link of the same ranks or more. An all-reduce on it after each ring keeps them in step.
	Global Link
}

const maxRings = 1024

// Rings are communicators of the same ranks, over which work is spread.
type Rings []Link

// StartRings makes the rings in turn. Every rank that the config lists must call it, with the same endpoints and
// number of rings. If it fails, it leaves none. Otherwise the caller must [Rings.Close] them.
func StartRings(ctx context.Context, peer *Peer, config RingConfig) (Rings, error) {
	rank, err := config.ownRank()
	if err != nil {
		return nil, err
	}
	if rank == 0 && config.WaitFor != 0 {
		if err := awaitEndpoints(ctx, config.Endpoints[1:], config.WaitFor, timing.Default().Group); err != nil {
			return nil, err
		}
	}
	var rings Rings
	for i := range config.Rings {
		if err := rings.add(ctx, peer, config, rank); err != nil {
			return nil, errors.Join(fmt.Errorf("starting ring %d: %w", i, err), rings.abort())
		}
	}
	return rings, nil
}

// add makes one more ring. That stays among the rings even if the all-reduce after it fails.
func (r *Rings) add(ctx context.Context, peer *Peer, config RingConfig, rank int) error {
	ring, err := peer.connect(ctx, fmt.Sprintf("endpoints %q", config.Endpoints), rank, len(config.Endpoints))
	if err != nil {
		return err
	}
	*r = append(*r, ring)
	if config.Global.Device == nil {
		return nil
	}
	return config.Global.warmUp(ctx, ccl.AllReduce)
}

func (r Rings) abort() error {
	var failures []error
	for _, ring := range r {
		failures = append(failures, ring.abort())
	}
	return errors.Join(failures...)
}

// ownRank checks the config, and returns the place of this rank's endpoint.
func (c RingConfig) ownRank() (int, error) {
	if c.Rings < 1 || c.Rings > maxRings {
		return 0, invalid("there must be 1 to %d rings, not %d", maxRings, c.Rings)
	}
	seen := map[string]bool{}
	for _, endpoint := range c.Endpoints {
		if _, _, err := net.SplitHostPort(endpoint); err != nil {
			return 0, invalid("endpoint %q is not host:port", endpoint)
		}
		if seen[endpoint] {
			return 0, invalid("endpoint %s is listed twice", endpoint)
		}
		seen[endpoint] = true
	}
	if !seen[c.Own] {
		return 0, invalid("this rank's endpoint, %q, is not among the %d listed: %s", c.Own, len(c.Endpoints), listEndpoints(c.Endpoints))
	}
	return slices.Index(c.Endpoints, c.Own), nil
}

// Parameter is a tensor of a model.
type Parameter struct {
	Tensor *tensor.Tensor
	// Sharded marks one of which each rank holds its own part.
	Sharded bool
}

// Broadcast overwrites the parameters that are not sharded with rank 0's, on
// each ring in turn, and then syncs every ring. All ranks give the same list.
func (r Rings) Broadcast(ctx context.Context, parameters []Parameter) error {
	if len(r) == 0 {
		return invalid("there are no rings")
	}
	var replicated []*tensor.Tensor
	for i, parameter := range parameters {
		if parameter.Sharded {
			continue
		}
		if parameter.Tensor == nil || !parameter.Tensor.IsContiguous() {
			return invalid("parameter %d is not a contiguous tensor", i)
		}
		replicated = append(replicated, parameter.Tensor)
	}
	// What was enqueued before a failure must still be synced.
	failures := []error{r.enqueueBroadcasts(ctx, replicated)}
	for _, ring := range r {
		failures = append(failures, ring.Device.Sync(ctx, ring.Stream))
	}
	return errors.Join(failures...)
}

func (r Rings) enqueueBroadcasts(ctx context.Context, tensors []*tensor.Tensor) error {
	for turn, t := range tensors {
		ring := r[turn%len(r)]
		call := ccl.Call{
			Kind: ccl.Broadcast, Comm: ring.Comm, Stream: ring.Stream,
			Send: t.Buffer(), Recv: t.Buffer(), Count: t.Len(), DType: t.DType(),
		}
		if err := ring.Device.Enqueue(ctx, call); err != nil {
			return err
		}
	}
	return nil
}

// Close destroys the rings. It releases them all, even if it fails.
func (r Rings) Close(ctx context.Context) error {
	var failures []error
	for _, ring := range r {
		failures = append(failures, ring.close(ctx))
	}
	return errors.Join(failures...)
}
