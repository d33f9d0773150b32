package timing

// Group is the timing of process groups and their transports.
type Group struct{}

var group = Group{}
