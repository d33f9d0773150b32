package mock

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/allcheck/allcheck/harness/ccl"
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
	// This reads the seat as any backend does. Package settings would link a YAML parser into every user's unit tests.
	text := seat.Settings["mock.devices"]
	gpusPerHost, err := strconv.Atoi(text)
	if err != nil || gpusPerHost < 1 {
		return nil, fmt.Errorf("mock.devices is %q, want a positive number", text)
	}
	at := place(seat.Rank, gpusPerHost)
	hub, err := client.Dial(ctx, seat.Service, at.hello(), seat.Timeout, timing.Default().Hub)
	if err != nil {
		return nil, err
	}
	return newDevice(hub, at), nil
}
