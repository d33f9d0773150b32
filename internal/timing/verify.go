package timing

// Verify is the timing of verified and timed calls.
type Verify struct{}

var verify = Verify{}
