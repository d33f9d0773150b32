package mock

import (
	"context"
	"io"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/fault"
	"github.com/allcheck/allcheck/mock/internal/client"
)

// Backend returns the backend "mock". Each world has a hub of its own, which runs in the driver and so outlives any rank.
// It injects whatever fault the mock.fault setting names.
func Backend() ccl.Backend {
	return fault.Wrap(ccl.Backend{Name: "mock", Serve: serveHub, Open: dialHub})
}

func serveHub(ccl.Settings) (address string, service io.Closer, err error) {
	listener, err := newHub().Serve()
	if err != nil {
		return "", nil, err
	}
	return listener.Address(), listener, nil
}

func dialHub(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
	chosen, err := settings.FromMap(seat.Settings)
	if err != nil {
		return nil, err
	}
	at := place(seat.Rank, chosen.Mock.Devices)
	hub, err := client.Dial(ctx, seat.Service, at.hello(), seat.Timeout, timing.Default().Hub)
	if err != nil {
		return nil, err
	}
	return newDevice(hub, at), nil
}
