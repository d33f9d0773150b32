package arith

import (
	"runtime"
	"sync"
)

// workerBytes is the least input that is worth another goroutine.
const workerBytes = 256 << 10

// workersFor returns how many goroutines should share work on so many bytes of input. It is at least one.
func workersFor(bytes int) int {
	if bytes < 2*workerBytes {
		return 1
	}
	return min(runtime.GOMAXPROCS(0), bytes/workerBytes)
}

// Spread calls do for each part from 0 to parts-1, and returns when all are done. If the bytes that they read
// together are worth it, some run at the same time, so no part may write what another uses.
func Spread(parts, bytes int, do func(part int)) {
	workers := min(workersFor(bytes), parts)
	work := func(worker int) {
		for part := worker; part < parts; part += workers {
			do(part)
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		others.Go(func() { work(worker) })
	}
	work(0)
	others.Wait()
}
