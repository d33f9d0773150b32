package callsite

import (
	"runtime"
	"testing"
)

func here() string {
	_, file, line, _ := runtime.Caller(1)
	return Short(file, line)
}

func TestLinesAreToldApartHoweverDeepTheStack(t *testing.T) {
	var check func(depth int)
	check = func(depth int) {
		for range 2 {
			if got, want := Here(), here(); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			if got, want := Here(), here(); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		if depth > 0 {
			check(depth - 1)
		}
	}
	check(100)
}
