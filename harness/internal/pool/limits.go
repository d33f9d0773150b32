package pool

import (
	"time"

	"github.com/allcheck/allcheck/harness/internal/protocol"
)

// limitsFor returns the limits for the bodies of a world of so many ranks.
func (p *Pool) limitsFor(ranks int, onGPUs bool) protocol.Limits {
	s, t := p.options.Config.Settings, p.options.Timing
	limits := protocol.Limits{Timeout: s.Timeout, InitTimeout: s.Timeout}
	switch {
	case s.InitTimeout != 0:
		limits.InitTimeout = s.InitTimeout
	case onGPUs:
		forGPUs := t.GPUInitTimeout + time.Duration(ranksToWaitFor(ranks))*t.GPUInitTimeoutPerRank
		limits.InitTimeout = max(s.Timeout, forGPUs.Truncate(time.Second))
	}
	return limits
}

// ranksToWaitFor counts only a tenth of those past the first thousand. Otherwise a hang in the largest world would take hours to show.
func ranksToWaitFor(ranks int) int {
	const inFull, share = 1024, 10
	return min(ranks, inFull) + max(ranks-inFull, 0)/share
}

// startLimits stretches the limits of bodies to those for starting and stopping processes, whose backend needs startUp more.
func (p *Pool) startLimits(limits protocol.Limits, startUp time.Duration) protocol.Limits {
	least := p.options.Timing.MinStartTimeout
	return protocol.Limits{
		Timeout:     max(limits.Timeout, least) + startUp,
		InitTimeout: max(limits.InitTimeout, least) + startUp,
	}
}
