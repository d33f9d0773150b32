package mock

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/fault"
	"github.com/allcheck/allcheck/mock/internal/hub"
)

// hubPatience is how much longer than a wait's timeout the hub may take to answer, since it also moves the data.
const hubPatience = time.Minute

// Backend returns the backend "mock". Its hub runs in the driver, and so outlives any rank.
// It injects whatever fault the mock.fault setting names.
func Backend() ccl.Backend {
	return fault.Wrap(ccl.Backend{
		Name: "mock",
		Serve: func(ccl.Settings) (string, io.Closer, error) {
			server, err := hub.New().Serve()
			if err != nil {
				return "", nil, err
			}
			return server.Address(), server, nil
		},
		Open: func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
			gpus, err := strconv.Atoi(seat.Settings["mock.devices"])
			if err != nil || gpus < 1 {
				return nil, fmt.Errorf("mock.devices is %q, want a positive number", seat.Settings["mock.devices"])
			}
			link, err := hub.Dial(ctx, seat.Service, seat.Timeout+hubPatience)
			if err != nil {
				return nil, err
			}
			return openDevice(link, place(seat.Rank, gpus), seat.Timeout)
		},
	})
}
