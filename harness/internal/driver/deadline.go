package driver

import "time"

// timeLeft is how long specs may still run. Its second result is false if there is no limit.
func (d *driver) timeLeft() (time.Duration, bool) {
	return time.Until(d.suiteDeadline), !d.suiteDeadline.IsZero()
}
