package dropin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/hub"
)

// Run runs a program on mock GPUs, as the settings mock.devices, mock.fault and timeout describe them, and waits for it.
//
// It returns the misuse and leaks that the mock saw, as a [ccl.ErrMisuse]; failing that an [ccl.ErrUnavailable]
// if the program could not start or no call of its reached the mock; and otherwise what cmd.Run does.
// Settings that it cannot use are an error of no kind, and the program is not started.
func Run(ctx context.Context, settings ccl.Settings, cmd *exec.Cmd) error {
	gpus, err := strconv.Atoi(settings["mock.devices"])
	if err != nil {
		return fmt.Errorf("mock.devices: %w", err)
	}
	gpusHub := hub.New()
	if gpusHub.Timeout, err = time.ParseDuration(settings["timeout"]); err != nil {
		return fmt.Errorf("timeout: %w", err)
	}
	var health machine
	if gpusHub.Fault, err = faults.Parse(settings["mock.fault"]); errors.Is(err, faults.ErrUnknown) {
		health, err = parseAilment(settings["mock.fault"], gpus)
	}
	if err != nil {
		return fmt.Errorf("mock.fault: %w", err)
	}
	gpusHub.Sensors = health.sense
	folder, err := Libraries(ctx)
	if err != nil {
		return err
	}
	server, err := gpusHub.Serve()
	if err != nil {
		return ccl.Errorf(ccl.ErrUnavailable, "starting the mock's hub: %w", err)
	}
	if earlier := os.Getenv("LD_LIBRARY_PATH"); earlier != "" {
		folder += ":" + earlier
	}
	cmd.Env = append(cmd.Environ(), "LD_LIBRARY_PATH="+folder, hub.AddressVariable+"="+server.Address(), faults.Variable+"="+settings["mock.fault"],
		fmt.Sprint("_ALLCHECK_MOCK_GPUS=", gpus), fmt.Sprint("_ALLCHECK_MOCK_SECONDS=", int(gpusHub.Timeout.Seconds())))
	ended := cmd.Run()
	_ = server.Close() // what matters is that every session has been judged
	return judge(cmd, ended, gpusHub)
}

func judge(cmd *exec.Cmd, ended error, gpus *hub.Hub) error {
	findings := gpus.Findings()
	// A program that gives up after a mistake releases nothing, and its leaks would bury the cause.
	if mistakes := slices.DeleteFunc(slices.Clone(findings), func(err error) bool { return errors.Is(err, ccl.ErrLeak) }); len(mistakes) > 0 {
		findings = mistakes
	}
	switch {
	case len(findings) > 0:
		return errors.Join(findings...)
	case cmd.ProcessState == nil:
		return ccl.Errorf(ccl.ErrUnavailable, "cannot run the program: %w", ended)
	case gpus.Clients() == 0:
		return ccl.Errorf(ccl.ErrUnavailable, `no call of the program reached the mock, so nothing was checked (it ended with %s). Likely causes:
  - an RPATH that points at the real libraries, and outranks LD_LIBRARY_PATH: see "readelf -d PROGRAM"
  - a dlopen by full path
  - static linking of NCCL or the CUDA runtime
  - a launcher that clears the environment`, cmd.ProcessState)
	default:
		return ended
	}
}
