// Package standin runs a command line of nccl-tests as one spec, so that it has the driver's launchers, timeouts and reports.
// Package nccltests says what the command means and prints. docs/nccl-tests.md is the user's side.
//
// The spec is in spec.go, and its bodies are in survey.go and row.go. status.go turns the driver's result into nccl-tests' exit status.
package standin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/harness/internal/nccltests"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
)

// label is the spec's.
const label = "area:nccl-tests"

// run is one command, in the first task. Its mutex guards all that changes, since the driver may abandon the spec.
type run struct {
	command *nccltests.Command
	version string
	// stdout has nccl-tests' text and what the ranks print, and stderr the rest.
	stdout, stderr io.Writer
	ctx            context.Context
	hasReports     bool

	mu sync.Mutex
	// output is nil until the ranks have started.
	output *nccltests.Output
	// status is the exit status once the spec has decided it, and otherwise nil.
	status *int
	// isRefused means that the spec has said why it cannot be run, and was then skipped.
	isRefused bool
	// remarks end the text.
	remarks []string
	// summary is what the driver has printed. It is shown only if it has something to add.
	summary bytes.Buffer
}

// Run runs the program with the arguments, which start with its path, and returns nccl-tests' exit status.
// driverOptions returns those that all commands have, for the settings.
func Run(ctx context.Context, program nccltests.Program, args []string, stderr io.Writer, driverOptions func(*settings.Settings) driver.Options) int {
	command, err := nccltests.Parse(program, args, os.Getenv)
	if err != nil {
		return refuse(stderr, err)
	}
	if command.WantsHelp {
		fmt.Print(command.Usage())
		return nccltests.StatusOK
	}
	s, err := loadSettings(ctx, command)
	if err != nil {
		return refuse(stderr, err)
	}
	options := driverOptions(s)
	if err := chooseBackend(s, options.Backends); err != nil {
		return refuse(stderr, err)
	}
	for _, fallback := range command.Fallbacks {
		fmt.Fprintln(options.Output, fallback)
	}
	for _, note := range command.Notes {
		fmt.Fprintln(stderr, note)
	}

	r := &run{command: command, version: options.Version, stdout: options.Output, stderr: stderr, ctx: ctx, hasReports: s.ReportDir != ""}
	r.declare()
	options.RanksPerTask = command.RanksPerTask()
	options.RankArgs = append(options.RankArgs, rankArgument, strconv.Itoa(options.RanksPerTask))
	options.Display = driver.FailuresOnly
	options.Output = summaryWriter{r}
	options.ReplayCommand = nil // the command itself is the shortest
	options.Restate = r.restate
	return int(driver.Run(options).Status)
}

func refuse(stderr io.Writer, err error) int {
	fmt.Fprintln(stderr, err)
	if refusal, ok := errors.AsType[*nccltests.Refusal](err); ok {
		return refusal.Status
	}
	return nccltests.StatusBadUsage
}

// choosingKeys are the starts of the names of the settings that choose what is run or asked for. Here the command line alone does.
var choosingKeys = []string{"ranks", "label-filter", "focus", "calls", "soak", "known-failures", "baseline", "expect.", "bench.", "burn."}

// loadSettings reads a file only if a variable names it. It notes in the command each setting that it leaves out.
func loadSettings(ctx context.Context, command *nccltests.Command) (*settings.Settings, error) {
	flags := map[string]string{settings.ConfigFlag: cmp.Or(os.Getenv(settings.ConfigVariable), os.DevNull)}
	if command.Timeout > 0 {
		flags["timeout"] = (time.Duration(command.Timeout) * time.Second).String()
	}
	given, err := settings.LoadContext(ctx, flags)
	if err != nil {
		return nil, err
	}
	texts := given.Map()
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		if !slices.ContainsFunc(choosingKeys, func(start string) bool { return strings.HasPrefix(key, start) }) {
			continue
		}
		delete(texts, key)
		if origins := given.Origins[key]; len(origins) > 0 {
			command.Notes = append(command.Notes, fmt.Sprintf("%s: the %s setting does not apply to %s", origins[0], key, command.Name()))
		}
	}
	s, err := settings.FromMap(texts)
	if err != nil {
		return nil, err
	}
	s.LabelFilter = label
	if given.Origins["timeout"] == nil {
		s.Timeout = timing.Default().Suites.StandInTimeout
		s.JoinTimeout = cmp.Or(s.JoinTimeout, given.Timeout)
	}
	return s, nil
}

// chooseBackend never falls back on a mock: unless the settings name a backend, it takes the program's first for GPUs.
func chooseBackend(s *settings.Settings, backends []ccl.Backend) error {
	hasGPUs := func(backend ccl.Backend) bool { return backend.Survey != nil }
	if i := slices.IndexFunc(backends, hasGPUs); s.Backends == nil && i >= 0 {
		s.Backends = []string{backends[i].Name}
	}
	if len(s.Backends) != 1 {
		return fmt.Errorf("one table is for one backend: name it in %s", s.KeyOf(&s.Backends).Variable())
	}
	isChosenForGPUs := func(backend ccl.Backend) bool { return backend.Name == s.Backends[0] && hasGPUs(backend) }
	if _, isGiven, _ := nccltests.FirstDevice(os.Getenv); isGiven && !slices.ContainsFunc(backends, isChosenForGPUs) {
		message := fmt.Sprintf("NCCL_TESTS_DEVICE cannot be honoured: backend %s chooses its own devices", s.Backends[0])
		return &nccltests.Refusal{Status: nccltests.StatusNotImplemented, Message: message}
	}
	return nil
}

// rankArgument marks a rank of the stand-in. The number of ranks for each task follows it.
const rankArgument = "nccl-tests"

// PrepareRank returns the backends that a rank with these arguments is to serve. If it is the stand-in's, it also declares the spec.
func PrepareRank(args []string, backends []ccl.Backend) []ccl.Backend {
	if len(args) < 2 || args[len(args)-2] != rankArgument {
		return backends
	}
	new(run).declare()
	first, isGiven, _ := nccltests.FirstDevice(os.Getenv) // the rank's task has checked it
	if !isGiven {
		return backends
	}
	count, _ := strconv.Atoi(args[len(args)-1])
	moved := slices.Clone(backends)
	for i, backend := range moved {
		if backend.Survey != nil {
			moved[i] = onlyGPUs(backend, first, count)
		}
	}
	return moved
}

// onlyGPUs returns a backend that finds no more than so many GPUs, from the one with that ordinal on.
func onlyGPUs(backend ccl.Backend, first, count int) ccl.Backend {
	narrowed := backend
	narrowed.Survey = func(s ccl.Settings) (ccl.Inventory, error) {
		inventory, err := backend.Survey(s)
		if err != nil {
			return inventory, err
		}
		if first >= len(inventory.GPUs) {
			return ccl.Inventory{}, ccl.Errorf(ccl.ErrUnavailable, "NCCL_TESTS_DEVICE is %d, and there are %d GPUs, from 0", first, len(inventory.GPUs))
		}
		inventory.GPUs = inventory.GPUs[first:min(first+count, len(inventory.GPUs))]
		return inventory, nil
	}
	narrowed.Open = func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
		seat.LocalRank += first
		return backend.Open(ctx, seat)
	}
	return narrowed
}
