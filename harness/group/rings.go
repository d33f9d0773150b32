package group

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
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

// StartRings makes the rings in turn. If it fails, it leaves none.
func StartRings(ctx context.Context, peer *Peer, config RingConfig) (Rings, error) {
	rank, err := config.rank()
	if err == nil && rank == 0 && config.WaitFor != 0 {
		err = awaitEndpoints(ctx, config.Endpoints[1:], config.WaitFor)
	}
	if err != nil {
		return nil, err
	}
	var rings Rings
	for i := range config.Rings {
		link, err := peer.connect(ctx, fmt.Sprintf("endpoints %q", config.Endpoints), rank, len(config.Endpoints))
		if err == nil {
			if rings = append(rings, link); config.Global.Device != nil {
				err = config.Global.exercise(ctx, ccl.AllReduce)
			}
		}
		if err != nil {
			err = fmt.Errorf("starting ring %d: %w", i, err)
			for _, made := range rings {
				err = errors.Join(err, made.abort())
			}
			return nil, err
		}
	}
	return rings, nil
}

func (c RingConfig) rank() (int, error) {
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
		return 0, invalid("this rank's endpoint, %q, is not among the %d listed: %s", c.Own, len(c.Endpoints), brief(c.Endpoints))
	}
	return slices.Index(c.Endpoints, c.Own), nil
}

func brief(endpoints []string) string {
	const shown = 8
	if len(endpoints) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(endpoints[:shown], ", "), len(endpoints)-shown)
	}
	return strings.Join(endpoints, ", ")
}

const redialPause = 50 * time.Millisecond

func awaitEndpoints(ctx context.Context, endpoints []string, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	missing := slices.Clone(endpoints)
	var dials errgroup.Group
	for i, endpoint := range endpoints {
		dials.Go(func() error {
			for ctx.Err() == nil {
				if conn, err := new(net.Dialer).DialContext(ctx, "tcp", endpoint); err == nil {
					missing[i] = ""
					return conn.Close()
				}
				time.Sleep(redialPause)
			}
			return nil
		})
	}
	err := dials.Wait()
	if missing = slices.DeleteFunc(missing, func(endpoint string) bool { return endpoint == "" }); len(missing) > 0 {
		return ccl.Errorf(ccl.ErrTimeout, "not reachable within %s: %s", limit, brief(missing))
	}
	return err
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
	if i := slices.IndexFunc(parameters, func(p Parameter) bool {
		return !p.Sharded && (p.Tensor == nil || !p.Tensor.IsContiguous())
	}); i >= 0 {
		return invalid("parameter %d is not a contiguous tensor", i)
	}
	var err error
	for turn, p := range slices.DeleteFunc(slices.Clone(parameters), func(p Parameter) bool { return p.Sharded }) {
		ring, t := r[turn%len(r)], p.Tensor
		call := ccl.Call{Kind: ccl.Broadcast, Comm: ring.Comm, Stream: ring.Stream, Send: t.Buffer(), Recv: t.Buffer(), Count: t.Len(), DType: t.DType()}
		if err = ring.Device.Enqueue(ctx, call); err != nil {
			break
		}
	}
	for _, ring := range r {
		err = errors.Join(err, ring.Device.Sync(ctx, ring.Stream))
	}
	return err
}

// Close destroys the rings.
func (r Rings) Close(ctx context.Context) error {
	var failures []error
	for _, ring := range r {
		failures = append(failures, ring.close(ctx))
	}
	return errors.Join(failures...)
}
