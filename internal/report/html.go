package report

import (
	"fmt"
	"html"
	"time"
)

func (r *Report) duration() time.Duration {
	if r.Started.IsZero() || r.Ended.IsZero() {
		return 0
	}
	return r.Ended.Sub(r.Started)
}

func (r *Report) html() ([]byte, error) {
	return fmt.Appendf(nil, "<!doctype html><title>allcheck</title><h1>%s</h1>\n", html.EscapeString(string(r.Verdict))), nil
}
