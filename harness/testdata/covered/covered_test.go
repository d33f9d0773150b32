package covered

import (
	"testing"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/mock"
)

func TestCovered(t *testing.T) {
	harness.EachWorld(func(w *harness.World) { Specs(w) })
	harness.Run(t, "covered", mock.Backend())
}
