package rawio

import "time"

// spinRest is how many times as long as a spin has wasted that the next is put off.
const spinRest = 16

// Spinner waits for a socket without sleeping. To wake a sleeping thread on another core takes an interrupt, which on a
// virtual machine costs more than all the rest of a small call. A spinner yields its core between looks, so that it does
// not keep out whoever it is waiting for. The zero value is ready.
//
// On a busy machine a yield can lose the core for milliseconds, where a sleeper would have been woken at once. So a spin that
// outlasts its limit is followed by a rest from spinning, which bounds the time that is lost to a small share.
type Spinner struct{ restsUntil time.Time }

// Spin looks at the socket until it is readable or the limit has passed, and reports whether it is.
// During a rest, and on systems other than Linux, it returns false at once.
func (s *Spinner) Spin(socket int, limit time.Duration) bool {
	return canSpin && s.spin(limit, func() bool {
		yield()
		return Linger(socket, 0)
	})
}

func (s *Spinner) spin(limit time.Duration, look func() bool) bool {
	start := time.Now()
	if start.Before(s.restsUntil) {
		return false
	}
	for {
		isReadable := look()
		if spent := time.Since(start); spent >= limit {
			s.restsUntil = start.Add(spent + spinRest*spent)
			return isReadable
		}
		if isReadable {
			return true
		}
	}
}
