package mock

import (
	"time"

	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/client"
	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/server"
)

// gpusPerHost is the size of a mock host for goroutine ranks.
const gpusPerHost = 8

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

func applyOptions(given []Option) options {
	o := options{timeout: timing.Default().Hub.DefaultTimeout}
	for _, option := range given {
		option(&o)
	}
	return o
}

// newHub returns a healthy mock machine whose clients keep their own time.
func newHub() *server.Hub { return server.New(model.Config{}, timing.Default().Hub) }

// openDevice returns the device of a rank that is a goroutine of the hub's process.
func (o options) openDevice(hub *server.Hub, rank int) *device {
	at := place(rank, gpusPerHost)
	if o.gpuOf != nil {
		at = placement{rank: rank, gpu: o.gpuOf(rank)}
	}
	return newDevice(client.InProcess(hub, at.hello(), o.timeout), at)
}
