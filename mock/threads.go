package mock

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// threads is a device's [ccl.Threads].
type threads struct{ device *device }

func (t threads) DefaultStream() (ccl.Stream, error) { return t.implicitStream(wire.StreamDefault) }
func (t threads) ThreadStream() (ccl.Stream, error)  { return t.implicitStream(wire.StreamOfThread) }

// implicitStream returns the device's one stream of that kind, and makes it on first use.
func (t threads) implicitStream(kind wire.StreamKind) (ccl.Stream, error) {
	d := t.device
	if stream, isMade := d.implicitStreams.get(uint64(kind)); isMade {
		return stream, nil
	}
	stream, err := d.newStream(d.info.Location, kind)
	if err == nil {
		d.implicitStreams.put(uint64(kind), stream)
	}
	return stream, err
}

// OnOtherThread uses a goroutine, since the hub takes all of a Go client's requests as one thread's.
func (threads) OnOtherThread(do func() error) error {
	result := make(chan error)
	go func() { result <- do() }()
	return <-result
}
