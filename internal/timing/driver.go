package timing

// Driver is the timing of the driver, as it starts ranks and watches them.
type Driver struct{}

var driver = Driver{}
