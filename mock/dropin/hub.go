package dropin

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/hub"
	"github.com/allcheck/allcheck/mock/internal/source"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// runningHub is a machine's hub, which other processes can reach.
type runningHub struct {
	*hub.Hub
	listener *hub.Server
	sites    *source.Resolver
}

func (m *machine) startHub() (*runningHub, error) {
	h := &runningHub{Hub: hub.New(), sites: new(source.Resolver)}
	h.Timeout = m.settings.Timeout
	h.Fault = m.fault
	h.Expand = h.sites.Expand
	h.Sensors = func(gpu, sensor, index int, activity hub.Activity) hub.Values {
		reading := m.health.read(wire.ReadSensor{GPU: ccl.Location(gpu), Sensor: wire.Sensor(sensor), Index: index}, activity)
		return hub.Values{reading.Value, reading.NVMLResult}
	}
	if seed := m.settings.Seed; seed != nil {
		h.Reorder(uint64(*seed))
	}
	if m.settings.ReportDir != "" {
		h.Record()
	}
	var err error
	h.listener, err = h.Serve()
	return h, err
}

func (h *runningHub) address() string { return h.listener.Address() }

// stop ends every connection. The hub then holds its last findings.
func (h *runningHub) stop() {
	_ = h.listener.Close() // the connections end even if it fails
}

func (h *runningHub) timeline(findings []error) timeline {
	spans, dropped := h.History()
	return timeline{spans: spans, dropped: dropped, findings: findings, expand: h.sites.Expand}
}
