package pool

import (
	"context"
	"net/netip"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
)

// findCuts has each of the places' hosts connect to its neighbours among them, and returns the links and hosts that are cut.
// Only the connections to the first task are watched otherwise, and a search would pay a timeout for each try of a cut link.
// It returns nil if they cannot be tried, since it only adds to what a search can find.
func (p *Pool) findCuts(ctx context.Context, places []protocol.Place) *diagnose.Cuts {
	ends := firstOnEachHost(places)
	if len(ends) < diagnose.MinHostsForCuts || p.options.Config.Settings.NoBlame || ctx.Err() != nil {
		return nil
	}
	options := fixtures.Options{Env: environment(protocol.World{}, 1)}
	for _, end := range ends {
		if address, err := netip.ParseAddr(end.Address); err != nil || address.IsLoopback() {
			return nil
		}
		options.Placement = append(options.Placement, end.Task)
	}
	job, err := p.spawn(ctx, options)
	if err != nil {
		return nil
	}
	defer job.Close()

	t := p.options.Timing
	limits := protocol.Limits{Timeout: t.MinSpawnTimeout, InitTimeout: t.MinSpawnTimeout}
	answers, _ := newWatch(job, len(ends), limits, t).run(ctx, func(rank int) []byte {
		return protocol.Encode(protocol.Command{Reach: &protocol.Reach{Address: ends[rank].Address, Timeout: t.LinkProbe}})
	})
	unreached := make([]map[int]string, len(ends))
	for host, answer := range answers {
		if answer.Failure != nil || answer.Done == nil {
			return nil
		}
		unreached[host] = answer.Done.Unreached
	}
	return diagnose.CutsAmong(ends, unreached)
}

func firstOnEachHost(places []protocol.Place) []protocol.Place {
	var first []protocol.Place
	isSeen := map[string]bool{}
	for _, place := range places {
		if !isSeen[place.Host] {
			isSeen[place.Host] = true
			first = append(first, place)
		}
	}
	return first
}
