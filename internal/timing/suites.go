package timing

// Suites is the timing of the built-in specs.
type Suites struct{}

var suites = Suites{}
