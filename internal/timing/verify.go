package timing

import "time"

// Verify is the timing of verified and timed calls.
type Verify struct {
	// ShrinkTime bounds the search for a smaller program that fails like the one that did.
	ShrinkTime time.Duration
	// TimedBatchTime is about how long a batch of large timed calls may last on a GPU.
	// A rank shows no progress while it waits for one, so this is far below any timeout.
	TimedBatchTime time.Duration
}

var verify = Verify{
	ShrinkTime:     20 * time.Second,
	TimedBatchTime: time.Second,
}
