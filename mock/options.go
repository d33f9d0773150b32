package mock

import "time"

const (
	defaultTimeout = 30 * time.Second
	gpusPerHost    = 8
)

// Option adjusts [Run] or a [GroupSet].
type Option func(*options)

type options struct {
	timeout time.Duration
	gpuOf   func(rank int) int
}

// Timeout sets how long a rank may wait for others. The default is 30 s.
func Timeout(limit time.Duration) Option { return func(o *options) { o.timeout = limit } }

// OnGPU chooses each rank's GPU, all on one host. By default every rank has its own.
func OnGPU(gpuOf func(rank int) int) Option { return func(o *options) { o.gpuOf = gpuOf } }

func gather(given []Option) options {
	o := options{timeout: defaultTimeout}
	for _, option := range given {
		option(&o)
	}
	return o
}

func (o options) place(rank int) placement {
	if o.gpuOf != nil {
		return placement{rank: rank, gpu: o.gpuOf(rank)}
	}
	return place(rank, gpusPerHost)
}
