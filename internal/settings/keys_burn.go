package settings

import "time"

// Burn configures the burn-in.
type Burn struct {
	Duration time.Duration
}

func (s *Settings) burnKeys() []Key {
	return []Key{{
		Name: "burn.duration", value: single(&s.Burn.Duration, duration),
		Help: "how long the burn-in lasts (default: 10m)",
	}}
}
