package timing

// Bridge is the timing of a backend's Python helper.
type Bridge struct{}

var bridge = Bridge{}
