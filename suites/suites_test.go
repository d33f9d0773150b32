package suites_test

import (
	"testing"

	// Ginkgo's command line passes its flags only to a package whose test files import it.
	_ "github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/cuda"
	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/bridge"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock"
	"github.com/allcheck/allcheck/mock/fault"
	"github.com/allcheck/allcheck/suites"
)

var _ = suites.Register()

func TestSuites(t *testing.T) {
	backends := []ccl.Backend{mock.Backend(), cuda.NCCL(), cuda.RCCL(), bridge.Gloo(), bridge.NIXL(), bridge.Torch(), bridge.Paddle(), bridge.XLA()}
	for i := range backends {
		backends[i] = fault.Wrap(backends[i])
	}
	harness.Run(t, "allcheck", backends...)
}
