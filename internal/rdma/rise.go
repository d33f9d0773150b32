package rdma

import (
	"fmt"
	"slices"
	"time"
)

// The counters, by their names in sysfs.
const (
	linkDowned           = "link_downed"
	carrierDown          = "carrier_down_count"
	linkRecoveries       = "link_error_recovery"
	integrityErrors      = "local_link_integrity_errors"
	bufferOverruns       = "excessive_buffer_overrun_errors"
	symbolErrors         = "symbol_error"
	receiveErrors        = "port_rcv_errors"
	remotePhysicalErrors = "port_rcv_remote_physical_errors"
	discards             = "port_xmit_discards"
	ackTimeouts          = "local_ack_timeout_err"
)

// counter is how one error counter is judged.
type counter struct {
	name string
	// meaning is what a rise shows.
	meaning string
	// perHour is the greatest rise that a healthy port has in an hour.
	perHour uint64
	// blamesOthers marks a counter that congestion, or a bad link elsewhere, raises on a healthy port.
	blamesOthers bool
	// ceiling is where InfiniBand's counter of so many bits stops, or 0 if it is wide enough.
	ceiling uint64
}

// counters are judged by their rise alone, as DCGM judges those of an NVLink, and as there one recovery is a fault.
//
// Azure's check_ib_link_flapping fails a port that has lost its carrier 5 times in 24 hours. One flap within a run of minutes or
// hours is as high a rate. NVIDIA's NVSentinel (charts/nic-health-monitor/values.yaml) calls one fatal too, as it does one integrity error, one
// overrun, and more than 120 symbol errors in an hour. That limit serves for spoilt packets too, since each takes a symbol error.
var counters = []counter{
	{name: linkDowned, meaning: "the link flapped", ceiling: 1<<8 - 1},
	{name: carrierDown, meaning: "the link flapped"},
	{name: linkRecoveries, meaning: "the link had to retrain", ceiling: 1<<8 - 1},
	{name: integrityErrors, meaning: "the link had bursts of errors", ceiling: 1<<4 - 1},
	{name: bufferOverruns, meaning: "the receive buffer overran", ceiling: 1<<4 - 1},
	{name: symbolErrors, meaning: "the link had bit errors", perHour: 120, ceiling: 1<<16 - 1},
	{name: receiveErrors, meaning: "packets arrived spoilt", perHour: 120, ceiling: 1<<16 - 1},
	{name: remotePhysicalErrors, meaning: "packets were spoilt on another link", blamesOthers: true},
	{name: discards, meaning: "packets were dropped", blamesOthers: true},
	{name: ackTimeouts, meaning: "packets had to be sent again", blamesOthers: true},
}

// Advice is what to do about a [Rise] that is a fault.
const Advice = "Reseat or replace the cable and its transceivers, and look at the switch's port"

// Rise is a change for the worse in one port.
type Rise struct {
	Port Port
	// Counter is the name of the counter that rose, and By how far. They are empty if the port is no longer active.
	Counter string
	By      uint64
	// IsFault is false for a rise that a healthy port can have.
	IsFault bool
	// Text is one line, which names the device and the port.
	Text string
}

// Rises compares two readings of one host. Only ports that were active in the first are judged, so an unused one fails nothing.
// A counter that fell was reset, and has not risen. A device that could not be read the second time is passed over.
func Rises(before, after Reading) []Rise {
	now := map[string]Port{}
	for _, port := range after.Ports() {
		now[port.Name()] = port
	}
	unreadable := after.Unreadable()
	var rises []Rise
	for _, was := range before.Active() {
		if slices.ContainsFunc(unreadable, func(device Device) bool { return device.Name == was.Device }) {
			continue
		}
		port, isThere := now[was.Name()]
		switch {
		case !isThere:
			rises = append(rises, Rise{Port: was, IsFault: true, Text: fmt.Sprintf("%s was active as the run began, and has disappeared", was)})
		case !port.IsActive():
			rises = append(rises, Rise{Port: port, IsFault: true, Text: fmt.Sprintf("%s was active as the run began, and is now %s", port, port.Status())})
		case port.Gbps < was.Gbps:
			rises = append(rises, Rise{Port: port, IsFault: true, Text: fmt.Sprintf("%s fell from %g to %g Gb/s during the run", port, was.Gbps, port.Gbps)})
		}
		for _, c := range counters {
			first, wasRead := was.Counters[c.name]
			if last := port.Counters[c.name]; wasRead && last > first {
				rises = append(rises, c.judge(port, last-first, after.At.Sub(before.At)))
			}
		}
	}
	return rises
}

// judge never takes a rate over less than an hour, or a single error in a short run would be a high one.
func (c counter) judge(port Port, by uint64, elapsed time.Duration) Rise {
	rise := Rise{Port: port, Counter: c.name, By: by}
	rise.IsFault = !c.blamesOthers && float64(by) > float64(c.perHour)*max(elapsed.Hours(), 1)
	var limit string
	switch {
	case c.blamesOthers:
		limit = "which congestion or a bad link elsewhere can cause"
	case c.perHour == 0:
		limit = "want no rise"
	case rise.IsFault:
		limit = fmt.Sprintf("want at most %d in an hour", c.perHour)
	default:
		limit = fmt.Sprintf("which is a fault only past %d in an hour", c.perHour)
	}
	rise.Text = fmt.Sprintf("%s: %s during the run: %s rose by %d, %s", port, c.meaning, c.name, by, limit)
	return rise
}

// Errors sums the port's counters of errors that are its own link's.
func (p Port) Errors() uint64 {
	var sum uint64
	for _, c := range counters {
		if !c.blamesOthers {
			sum += p.Counters[c.name]
		}
	}
	return sum
}

// HasCounters reports whether the port counts any error of its own link. A virtual function often does not.
func (p Port) HasCounters() bool {
	return slices.ContainsFunc(counters, func(c counter) bool {
		_, isCounted := p.Counters[c.name]
		return isCounted && !c.blamesOthers
	})
}

// Saturated names the port's counters that have stopped at their ceiling, and so can show no rise until they are reset.
func (p Port) Saturated() []string {
	var names []string
	for _, c := range counters {
		if c.ceiling != 0 && p.Counters[c.name] == c.ceiling {
			names = append(names, c.name)
		}
	}
	return names
}
