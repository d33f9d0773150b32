package timing

import "time"

// Group is the timing of process groups and their transports.
type Group struct {
	// RedialPause is how long rank 0 of a set of rings waits before it dials again an endpoint that did not accept.
	RedialPause time.Duration
}

var group = Group{
	RedialPause: 50 * time.Millisecond,
}
