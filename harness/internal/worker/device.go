package worker

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/internal/machine"
	"github.com/allcheck/allcheck/internal/verdict"
)

// jobRankVariable tells the drop-in which rank of the world this process is.
const jobRankVariable = "_ALLCHECK_JOB_RANK"

// start builds the specs, opens the device and joins the communicator of the rank group.
func (w *Worker) start(start *protocol.Start, done *protocol.Done) error {
	w.config = start.Config
	w.reporter.begin(w.ctx, start.Limits)
	if start.Outline != "" {
		tree := w.buildTree(start.World, start.Config)
		if protocol.Digest(tree.Outline) != start.Outline {
			outline := append([]string{}, tree.Outline...) // not nil even if it is empty
			w.reporter.fail(protocol.Failure{Message: "the spec tree differs", Outline: outline})
			return nil
		}
		w.bodies = tree.Bodies
	}
	variables := protocol.LibraryVariables() // the user's, before the backend adds its own
	w.seat = w.seatFor(start)
	var host *machine.Reading
	if w.seat.LocalRank == 0 { // before the library can send anything
		host = new(machine.Read(start.Config.Settings.Sysfs))
	}
	if err := w.open(); err != nil {
		return err
	}
	done.Identity = &protocol.Identity{
		Host:      w.seat.Host,
		Driver:    w.driverVersion(),
		Variables: variables,
		Machine:   host,
		Info:      demoteMockHardware(w.device.Info()),
	}
	return nil
}

func (w *Worker) seatFor(start *protocol.Start) ccl.Seat {
	return ccl.Seat{
		Backend:   start.World.Backend,
		Rank:      start.Place.Rank,
		Size:      start.World.Size,
		LocalRank: start.Place.LocalRank,
		LocalSize: start.Place.LocalSize,
		Host:      start.Place.Host,
		Hosts:     start.Place.Hosts,
		Address:   start.Place.Address,
		Interface: start.Place.Interface,
		Timeout:   start.BackendTimeout,
		Timed:     start.World.Timed,
		Store:     kv.WithPrefix(w.connection, "backend/"),
		Service:   w.connection.Service(),
		Settings:  start.Config.Settings.Map(),
	}
}

func (w *Worker) open() error {
	err := os.Setenv(jobRankVariable, strconv.Itoa(w.seat.Rank))
	if err != nil {
		return err
	}
	w.device, err = w.recorder.Open(w.ctx, protocol.BackendNamed(w.backends, w.seat.Backend), w.seat)
	if err != nil {
		return err
	}
	w.stream, err = w.device.NewStream()
	if err != nil {
		return err
	}
	// In a rerun on subgroups, these are not the seat's.
	rank, size := w.connection.Rank(), w.connection.Size()
	w.comm, err = ccl.Join(w.ctx, w.device, w.reporter.watchStore(w.connection), "world", rank, size)
	if err != nil {
		return err
	}
	if w.comm.Rank != rank || w.comm.Size != size {
		return fmt.Errorf("the backend made this rank %d of %d, not %d of %d", w.comm.Rank, w.comm.Size, rank, size)
	}
	return nil
}

// driverVersion is "" unless a report will be written, which spares other runs a reading of the sensors.
func (w *Worker) driverVersion() string {
	health := w.device.Extras().Health
	if health == nil || w.config.Settings.ReportDir == "" || w.device.Info().Require(ccl.HealthReadings) != nil {
		return ""
	}
	return health().Driver.Value
}

// demoteMockHardware takes a mock GPU at its name, since a backend cannot tell one from hardware.
func demoteMockHardware(info ccl.Info) ccl.Info {
	if verdict.IsMock(info.Name) {
		info.Hardware = false
	}
	return info
}

// stop releases all that the rank holds. Kept communicators go in the order in which they were made, which all their ranks share.
func (w *Worker) stop() error {
	for _, kept := range w.kept {
		if err := w.device.Destroy(w.ctx, kept.comm); err != nil {
			return err
		}
	}
	if err := w.device.Destroy(w.ctx, w.comm); err != nil {
		return err
	}
	streamErr := w.device.DestroyStream(w.stream)
	closeErr := w.device.Close()
	return errors.Join(streamErr, closeErr)
}

// survey lists the backend's GPUs, and makes this process their monitor.
func (w *Worker) survey(survey *protocol.Survey, done *protocol.Done) error {
	done.Identity = &protocol.Identity{Variables: protocol.LibraryVariables()}
	backend := protocol.BackendNamed(w.backends, survey.Backend)
	inventory, err := backend.Survey(survey.Config.Settings.Map())
	var addresses []string
	for i, info := range inventory.GPUs {
		inventory.GPUs[i] = demoteMockHardware(info)
		addresses = append(addresses, info.PCIAddress)
	}
	done.Identity.Machine = new(machine.Read(survey.Config.Settings.Sysfs, addresses...))
	w.incidents = inventory.Incidents
	done.Inventory = &inventory
	return err
}

// newChoices returns what the library has logged of its choices. The algorithms are those used since the last call.
func (w *Worker) newChoices() verdict.Choices {
	read := w.device.Extras().Choices
	if read == nil {
		return verdict.Choices{}
	}
	logged := read()
	found := verdict.Choices{
		Releases:   []string{logged.Release},
		Networks:   []string{logged.Network},
		Transports: logged.Transports,
	}
	for algorithm, calls := range logged.Algorithms {
		if calls > w.algorithmCalls[algorithm] {
			found.Algorithms = append(found.Algorithms, algorithm)
		}
	}
	w.algorithmCalls = logged.Algorithms
	return verdict.Choices{}.With(found) // which sorts them, and drops the blanks
}
