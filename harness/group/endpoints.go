package group

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/timing"
)

// awaitEndpoints returns when each endpoint has accepted a connection.
// After the limit it returns a [ccl.ErrTimeout] that names those which have not.
func awaitEndpoints(ctx context.Context, endpoints []string, limit time.Duration, pauses timing.Group) error {
	ctx, cancel := awake.WithTimeout(ctx, limit, context.DeadlineExceeded)
	defer cancel()
	isReached := make([]bool, len(endpoints))
	var dials sync.WaitGroup
	for i, endpoint := range endpoints {
		dials.Go(func() { isReached[i] = reach(ctx, endpoint, pauses.RedialPause) })
	}
	dials.Wait()

	var missing []string
	for i, endpoint := range endpoints {
		if !isReached[i] {
			missing = append(missing, endpoint)
		}
	}
	if len(missing) > 0 {
		return ccl.Errorf(ccl.ErrTimeout, "not reachable within %s: %s", limit, listEndpoints(missing))
	}
	return nil
}

// reach dials the endpoint until it accepts, and returns false if the context ends first.
func reach(ctx context.Context, endpoint string, pause time.Duration) bool {
	var dialer net.Dialer
	for {
		if connection, err := dialer.DialContext(ctx, "tcp", endpoint); err == nil {
			connection.Close()
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
}

// listEndpoints names the first few, and counts the rest.
func listEndpoints(endpoints []string) string {
	const shown = 8
	if len(endpoints) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(endpoints[:shown], ", "), len(endpoints)-shown)
	}
	return strings.Join(endpoints, ", ")
}
