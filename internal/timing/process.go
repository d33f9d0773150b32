package timing

// Process is the timing of starting and ending processes on one host.
type Process struct{}

var process = Process{}
