package timing

import "time"

// Burn is the timing of a burn-in.
type Burn struct {
	// Duration is how long one lasts, unless the burn.duration setting says otherwise.
	Duration time.Duration
	// Brief is how long a shorter one may go on, until it has had the rounds that it takes to see a rank slow.
	Brief time.Duration
	// The ranks report after each round. The first rounds are short, so that the machine is timed while it is cold,
	// and none is planned to be shorter than ShortestRound or longer than LongestRound.
	ShortestRound, LongestRound time.Duration
	// LongestLap is how long the large calls between two checks of their results may take.
	// A rank shows no progress while it waits for them, so this is far below any timeout.
	LongestLap time.Duration
	// LeastSlowingOnGPUs and LeastSlowing, which is for any other device, are how much longer a call must take
	// than it did for that to count, whatever the ratio.
	LeastSlowingOnGPUs, LeastSlowing time.Duration
	// DeadlineMargin is the least time that a round must be expected to leave before the deadline.
	DeadlineMargin time.Duration
	// LogInterval is the least time between two lines of progress in a log.
	LogInterval time.Duration
}

var burn = Burn{
	Duration:           10 * time.Minute,
	Brief:              time.Minute,
	ShortestRound:      50 * time.Millisecond,
	LongestRound:       5 * time.Second,
	LongestLap:         500 * time.Millisecond,
	LeastSlowingOnGPUs: 10 * time.Microsecond,
	LeastSlowing:       time.Millisecond,
	DeadlineMargin:     500 * time.Millisecond,
	LogInterval:        30 * time.Second,
}
