package cuda

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/timing"
)

// NCCLWith is [NCCL] with waits of the test's choosing.
func NCCLWith(waits timing.Binding) ccl.Backend { return newBackend(nvidia, waits) }
