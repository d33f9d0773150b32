package mock

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/hub"
)

// hubPatience is how much longer than a wait's timeout the hub may take to answer, since it also moves the data.
const hubPatience = time.Minute

// Backend returns the backend "mock". Its hub runs in the driver, and so outlives any rank.
func Backend() ccl.Backend {
	return ccl.Backend{
		Name:       "mock",
		CheckFault: func(ccl.Settings) error { return nil },
		Serve: func(settings ccl.Settings) (string, io.Closer, error) {
			// Ignoring it would be a pass on a fault that was never injected.
			if settings["mock.fault"] != "" && os.Getenv(hub.AddressVariable) == "" {
				return "", nil, ccl.Errorf(ccl.ErrUnavailable, `mock.fault is played by the mock's NVML: use "allcheck mock --mock-fault NAME -- allcheck run"`)
			}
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
	}
}
