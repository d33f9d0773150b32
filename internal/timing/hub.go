package timing

// Hub is the timing of the mock's hub and its Go clients.
type Hub struct{}

var hub = Hub{}
