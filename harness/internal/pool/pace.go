package pool

import (
	"sync"
	"time"

	"github.com/allcheck/allcheck/internal/timing"
)

// pace is what the subgroups of one search have shown of how long healthy ranks go without progress.
// With it, a subgroup that hangs need not be given the whole timeout. It is safe for concurrent use.
type pace struct {
	timing timing.Driver

	mu sync.Mutex
	// longest holds the longest silence of any group that went on to pass.
	longest map[paceKey]time.Duration
}

type paceKey struct {
	isStart bool
	ranks   int
}

const (
	// silenceFactor is how many times the longest healthy silence makes a hang.
	silenceFactor = 8
	// timeoutShare is the part of the timeout, one in so many, that a group gets however quick the others are.
	timeoutShare = 8
)

func (p *pace) notePass(key paceKey, silence time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.longest == nil {
		p.longest = map[paceKey]time.Duration{}
	}
	p.longest[key] = max(p.longest[key], silence)
}

// limit returns how long all the ranks of a group may be silent, or 0 if no group of half its size or more has passed yet.
func (p *pace) limit(key paceKey, timeout time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	var limit time.Duration
	for other, silence := range p.longest {
		if other.isStart == key.isStart && 2*other.ranks >= key.ranks {
			limit = max(limit, silenceFactor*silence, p.least(timeout))
		}
	}
	return limit
}

// least is the shortest silence that is ever taken for a hang.
func (p *pace) least(timeout time.Duration) time.Duration {
	return max(timeout/timeoutShare, p.timing.MinRerunSilence)
}

// haste is how a group that is being rerun is watched. Only whether it fails matters, and not how.
type haste struct {
	pace *pace
	// untilPaced, if not 0, is how long a body's ranks may be silent while the pace is not known.
	untilPaced time.Duration
	// ranksPerHost is the most that the whole world has on one. It is counted once for the thousands of subgroups of a round.
	ranksPerHost int
}

// silenceLimit returns the [watch.silenceLimit] of a command.
func (h *haste) silenceLimit(key paceKey, timeout time.Duration) func(isSettingUp bool) time.Duration {
	return func(isSettingUp bool) time.Duration {
		limit := h.pace.limit(key, timeout)
		if limit == 0 && !key.isStart && !isSettingUp {
			return h.untilPaced
		}
		return limit
	}
}
