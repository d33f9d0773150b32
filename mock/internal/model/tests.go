package model

// clientTests is what is known of the test suite that a client runs.
type clientTests struct{}
