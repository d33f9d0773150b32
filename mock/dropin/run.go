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
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/hub"
	"github.com/allcheck/allcheck/mock/internal/source"
)

// Run runs a program on mock GPUs, as the settings mock.devices, mock.fault and timeout describe them, and waits for it.
// With a seed, that chooses the order in which its ranks and streams advance. With a report-dir, timeline.json is written there.
//
// It returns what the mock found, joined as by [errors.Join]: each a [ccl.ErrMisuse], or a [ccl.ErrUnsupported] for a call that
// the mock lacks. Failing that it returns a [ccl.ErrUnavailable] if the program could not start or no call of its reached the mock,
// and otherwise what cmd.Run does. Settings that it cannot use are an error of no kind, and the program is not started.
func Run(ctx context.Context, settings ccl.Settings, cmd *exec.Cmd) error {
	gpus, err := newHub(settings)
	if err != nil {
		return err
	}
	folder, err := Libraries(ctx)
	if err != nil {
		return err
	}
	server, err := gpus.Serve()
	if err != nil {
		return ccl.Errorf(ccl.ErrUnavailable, "starting the mock's hub: %w", err)
	}
	if earlier := os.Getenv("LD_LIBRARY_PATH"); earlier != "" {
		folder += ":" + earlier
	}
	w := &watch{hub: gpus, cmd: cmd, mark: hub.AddressVariable + "=" + server.Address()}
	cmd.Env = append(cmd.Environ(), "LD_LIBRARY_PATH="+folder, w.mark, faults.Variable+"="+settings["mock.fault"],
		"_ALLCHECK_MOCK_GPUS="+settings["mock.devices"], fmt.Sprint("_ALLCHECK_MOCK_SECONDS=", int((gpus.Timeout+timing.Default().Program.HubGrace).Seconds())))
	ended := w.run(ctx)
	_ = server.Close() // what matters is that every session has been judged
	findings := finding.Fold(w.findings())
	if dir := settings["report-dir"]; dir != "" && gpus.Clients() > 0 {
		if err := writeTimeline(dir, gpus, findings); err != nil {
			w.say(err.Error())
			ended = ccl.Errorf(ccl.ErrUnavailable, "the timeline is missing")
		}
	}
	return judge(cmd, ended, findings, gpus.Clients())
}

func newHub(settings ccl.Settings) (*hub.Hub, error) {
	count, err := strconv.Atoi(settings["mock.devices"])
	if err != nil {
		return nil, fmt.Errorf("mock.devices: %w", err)
	}
	gpus := hub.New()
	if gpus.Timeout, err = time.ParseDuration(settings["timeout"]); err != nil {
		return nil, fmt.Errorf("timeout: %w", err)
	}
	var health machine
	if gpus.Fault, err = faults.Parse(settings["mock.fault"]); errors.Is(err, faults.ErrUnknown) {
		health, err = parseAilment(settings["mock.fault"], count)
	}
	if err != nil {
		return nil, fmt.Errorf("mock.fault: %w", err)
	}
	if text := settings["seed"]; text != "" {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("seed: %w", err)
		}
		gpus.Reorder(seed)
	}
	if settings["report-dir"] != "" {
		gpus.Record()
	}
	gpus.Sensors, gpus.Expand = health.sense, new(source.Resolver).Expand
	return gpus, nil
}

func withoutLeaks(findings []error) []error {
	return slices.DeleteFunc(slices.Clone(findings), func(err error) bool { return errors.Is(err, ccl.ErrLeak) })
}

func judge(cmd *exec.Cmd, ended error, findings []error, clients int) error {
	switch {
	case len(findings) > 0:
		return errors.Join(findings...)
	case cmd.ProcessState == nil:
		return ccl.Errorf(ccl.ErrUnavailable, "cannot run the program: %w", ended)
	case clients == 0:
		return ccl.Errorf(ccl.ErrUnavailable, `no call of the program reached the mock, so nothing was checked (it ended with %s). Likely causes:
  - an RPATH that points at the real libraries, and outranks LD_LIBRARY_PATH: see "readelf -d PROGRAM"
  - a dlopen by full path
  - static linking of NCCL or the CUDA runtime, which is nvcc's default: give it "-cudart shared"
  - a launcher that clears the environment`, cmd.ProcessState)
	default:
		return ended
	}
}
