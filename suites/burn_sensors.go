package suites

import (
	"cmp"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/burn"
	"github.com/allcheck/allcheck/internal/judge"
	"github.com/allcheck/allcheck/internal/ncclenv"
	"github.com/allcheck/allcheck/internal/rdma"
	"github.com/allcheck/allcheck/internal/verdict"
)

func surveyForBurn(r *Rank, sysfs string) burn.Rank {
	ports, _ := readPortsForBurn(r, sysfs) // each round reads them again, and tells of a failure
	info := r.Device().Info()
	isMock := verdict.IsMock(info.Name)
	return burn.Rank{
		Backend:    r.Seat().Backend,
		Host:       r.Seat().Host,
		GPU:        info.UUID,
		OnGPU:      info.Hardware && !isMock,
		IsMock:     isMock,
		FreeMemory: int(healthIfAny(r).FreeMemory.Value),
		Ports:      ports,
	}
}

// healthIfAny has no reading of a device that has no sensors, which can be burnt in all the same.
func healthIfAny(r *Rank) ccl.Health {
	if read := r.Device().Extras().Health; read != nil {
		return read()
	}
	return ccl.Health{}
}

func wasRead[T any](reading ccl.Reading[T]) bool { return reading.Supported && reading.Failure == "" }

// readSensors leaves ECC and NVLink errors unjudged: the driver's watch on each GPU ends the burn at one that is a fault.
func readSensors(r *Rank) burn.Sensors {
	health := healthIfAny(r)
	values := map[burn.Sensor]float64{}
	throttling := judge.Throttling(health.Throttling.Value)
	if wasRead(health.Temperature) {
		values[burn.Celsius] = float64(health.Temperature.Value.Now)
		throttling = cmp.Or(throttling, judge.Temperature(health.Temperature.Value))
	}
	if wasRead(health.Power) {
		values[burn.Watts] = health.Power.Value
	}
	if wasRead(health.Clocks) {
		values[burn.ClockMHz] = float64(health.Clocks.Value.SM)
		values[burn.MemoryClockMHz] = float64(health.Clocks.Value.Memory)
	}
	if wasRead(health.UncorrectableECC) {
		values[burn.ECCErrors] = float64(health.UncorrectableECC.Value)
	}
	for _, link := range health.Links.Value {
		if wasRead(link.Errors) {
			values[burn.NVLinkErrors] += float64(link.Errors.Value)
		}
	}
	sensors := burn.Sensors{Values: values}
	if throttling != nil {
		sensors.Throttling = throttling.Error()
	}
	return sensors
}

// readPortsForBurn returns the RDMA ports that the library may use, on the first rank of a host.
func readPortsForBurn(r *Rank, sysfs string) (ports *rdma.Reading, failure string) {
	if r.Seat().LocalRank != 0 {
		return nil, ""
	}
	all, err := rdma.Read(sysfs)
	if err != nil {
		return nil, err.Error()
	}
	return new(all.Select(ncclenv.Value(rdma.SelectionVariable))), ""
}
