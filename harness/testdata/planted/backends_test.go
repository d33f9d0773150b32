package planted_test

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock"
)

// faultyBackends are the mock, with a fault on the last rank.
func faultyBackends() []ccl.Backend {
	return []ccl.Backend{
		faulty("corrupt", func(d ccl.Device) ccl.Device { return &corrupt{Device: d} }),
		faulty("leaky", func(d ccl.Device) ccl.Device { return &leaky{Device: d} }),
		faulty("older", func(d ccl.Device) ccl.Device { return older{d} }),
		faulty("unclosable", func(d ccl.Device) ccl.Device { return unclosable{d} }),
	}
}

func faulty(name string, wrap func(ccl.Device) ccl.Device) ccl.Backend {
	backend := mock.Backend()
	open := backend.Open
	backend.Name = name
	backend.OnRequest = true
	backend.Open = func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
		device, err := open(ctx, seat)
		if err != nil || seat.Rank < seat.Size-1 {
			return device, err
		}
		return wrap(device), nil
	}
	return backend
}

// corrupt flips a bit in the last element of every output.
type corrupt struct {
	ccl.Device
	outputs []ccl.Buffer
}

func (c *corrupt) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	for _, call := range calls {
		if _, size := call.Bytes(); size > 0 {
			c.outputs = append(c.outputs, call.Recv.Slice(size-call.DType.Size(), call.DType.Size()))
		}
	}
	return c.Device.Enqueue(ctx, calls...)
}

func (c *corrupt) Sync(ctx context.Context, stream ccl.Stream) error {
	err := c.Device.Sync(ctx, stream)
	for _, output := range c.outputs {
		element := make([]byte, output.Size)
		err = errors.Join(err, c.Read(output, element))
		element[0] ^= 0x40
		err = errors.Join(err, c.Write(output, element))
	}
	c.outputs = nil
	return err
}

// leaky loses a descriptor with every communicator.
type leaky struct {
	ccl.Device
	lost []*os.File
}

func (l *leaky) Destroy(ctx context.Context, comm ccl.Comm) error {
	file, err := os.Open(os.DevNull)
	l.lost = append(l.lost, file)
	return errors.Join(err, l.Device.Destroy(ctx, comm))
}

// older cannot reduce fp8, as a GPU of an earlier generation among newer ones.
type older struct{ ccl.Device }

func (o older) Info() ccl.Info {
	info := o.Device.Info()
	info.Capabilities = ccl.Declare(ccl.Kinds(), ccl.DTypes()[:ccl.Float8E4M3], ccl.Ops())
	return info
}

type unclosable struct{ ccl.Device }

// Close takes its time, so that a process with no ranks to shut down is the first to end.
func (unclosable) Close() error {
	time.Sleep(300 * time.Millisecond)
	return errors.New("the device is wedged")
}
