package judge_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
	"github.com/allcheck/allcheck/mock"
	"github.com/allcheck/allcheck/suites"
)

// asCommand, in the environment, makes this test program an allcheck command whose backends are "defective:NAME".
const asCommand = "TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		m.Run()
		return
	}
	suites.Register()
	os.Exit(cli.Program{Name: "allcheck", Backends: []ccl.Backend{defectiveBackends()}}.Main())
}

// defects each spoil a device of the mock, in a way that none of its faults does.
var defects = map[string]func(ccl.Device, ccl.Seat) ccl.Device{
	"wrong-reads":    func(d ccl.Device, _ ccl.Seat) ccl.Device { return &wrongReads{Device: d, left: -1} },
	"one-wrong-read": func(d ccl.Device, _ ccl.Seat) ccl.Device { return &wrongReads{Device: d, left: 1} },
	"no-errors":      func(d ccl.Device, _ ccl.Seat) ccl.Device { return noErrors{Device: d} },
	"other-errors": func(d ccl.Device, _ ccl.Seat) ccl.Device {
		return noErrors{Device: d, instead: errors.New("unknown error")}
	},
	"backward-clock":  func(d ccl.Device, _ ccl.Seat) ccl.Device { return backwardClock{Device: d} },
	"own-order":       func(d ccl.Device, seat ccl.Seat) ccl.Device { return ownOrder{Device: d, rank: seat.Rank} },
	"refused-streams": func(d ccl.Device, _ ccl.Seat) ccl.Device { return &refusedStreams{Device: d, left: 1} },
}

func defectiveBackends() ccl.Backend {
	backend := mock.Backend()
	open := backend.Open
	backend.Name = "defective:NAME"
	backend.Open = func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
		device, err := open(ctx, seat)
		if err != nil {
			return nil, err
		}
		return defects[strings.TrimPrefix(seat.Backend, "defective:")](device, seat), nil
	}
	return backend
}

// wrongReads flips the lowest bit of what it reads, so many times, or always if that is negative.
type wrongReads struct {
	ccl.Device
	left int
}

func (d *wrongReads) Read(src ccl.Buffer, data []byte) error {
	err := d.Device.Read(src, data)
	if len(data) > 0 && d.left != 0 {
		d.left--
		data[0] ^= 1
	}
	return err
}

// noErrors hides every report of a mistake, and returns instead in its place.
type noErrors struct {
	ccl.Device
	instead error
}

func (d noErrors) hide(err error) error {
	if errors.Is(err, ccl.ErrMisuse) {
		return d.instead
	}
	return err
}

func (d noErrors) Read(src ccl.Buffer, data []byte) error { return d.hide(d.Device.Read(src, data)) }

func (d noErrors) Destroy(ctx context.Context, comm ccl.Comm) error {
	return d.hide(d.Device.Destroy(ctx, comm))
}

func (d noErrors) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	return d.hide(d.Device.Enqueue(ctx, calls...))
}

func (d noErrors) Sync(ctx context.Context, stream ccl.Stream) error {
	return d.hide(d.Device.Sync(ctx, stream))
}

// backwardClock has every event happen a millisecond before the last.
type backwardClock struct{ ccl.Device }

func (d backwardClock) Extras() ccl.Extras {
	extras := d.Device.Extras()
	extras.Events = backwardEvents{Events: extras.Events}
	return extras
}

type backwardEvents struct{ ccl.Events }

func (backwardEvents) Elapsed(context.Context, ccl.Event, ccl.Event) (time.Duration, error) {
	return -time.Millisecond, nil
}

// ownOrder orders every communicator as the world is, whatever rank or key it is given.
type ownOrder struct {
	ccl.Device
	rank int
}

func (d ownOrder) Connect(ctx context.Context, id ccl.UniqueID, _, size int) (ccl.Comm, error) {
	return d.Device.Connect(ctx, id, d.rank, size)
}

func (d ownOrder) Split(ctx context.Context, parent ccl.Comm, color, _ int) (ccl.Comm, error) {
	return d.Device.Split(ctx, parent, color, d.rank)
}

// refusedStreams makes only so many streams.
type refusedStreams struct {
	ccl.Device
	left int
}

func (d *refusedStreams) NewStream() (ccl.Stream, error) {
	if d.left == 0 {
		return ccl.Stream{}, errors.New("the device has no more streams")
	}
	d.left--
	return d.Device.NewStream()
}
