package pool

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/internal/protocol"
)

// Job is a set of running workers, as the pool sees them. A *fixtures.Job is one, and documents the methods.
type Job interface {
	Send(rank int, message []byte) error
	Events() <-chan fixtures.Event
	Output(rank int) string
	Forget(prefix string)
	Close() error
}

// Spawner starts a worker for each entry of the options' placement, and returns when all can be sent commands.
// If it fails, none is left.
type Spawner func(ctx context.Context, options fixtures.Options) (Job, error)

// Processes returns a spawner of copies of this executable. The arguments must lead a copy to serve as a rank.
// The cluster is nil where there is no launcher.
func Processes(args []string, cluster *fixtures.Cluster) Spawner {
	return func(ctx context.Context, options fixtures.Options) (Job, error) {
		options.Args = args
		options.Cluster = cluster
		job, err := fixtures.Start(ctx, options)
		if err != nil {
			return nil, err
		}
		return job, nil
	}
}

// spawn completes the options, of which the caller gives the placement, the environment and the service.
func (p *Pool) spawn(ctx context.Context, options fixtures.Options) (Job, error) {
	options.Ranks = len(options.Placement)
	options.Timeout = max(p.options.Config.Settings.Timeout, p.options.Timing.MinSpawnTimeout)
	return p.options.Spawn(ctx, options)
}

// environment returns what is added to that of a world's ranks, of which a host has up to ranksPerHost.
// It leaves alone what the user has set.
func environment(world protocol.World, ranksPerHost int) []string {
	env := []string{
		"GINKGO_NO_COLOR=true",
		"_ALLCHECK_SUPERVISED=1", // tells the drop-in that how this process ends is judged here
	}
	if os.Getenv("GOMAXPROCS") == "" {
		least := 1
		if world.Timed {
			// With no processor to spare, Go hands its one to another thread during each call into C that lasts 20 µs.
			least = 2
		}
		env = append(env, fmt.Sprint("GOMAXPROCS=", max(runtime.GOMAXPROCS(0)/ranksPerHost, least)))
	}
	if os.Getenv("GORACE") == "" {
		env = append(env, "GORACE=halt_on_error=1") // a race that only printed would go unseen
	}
	for entry := range strings.SplitSeq(world.Env, "\n") {
		if entry != "" {
			env = append(env, entry)
		}
	}
	return env
}

func mostOnOneHost(places []protocol.Place) int {
	most := 0
	counts := map[string]int{}
	for _, place := range places {
		counts[place.Host]++
		most = max(most, counts[place.Host])
	}
	return most
}
