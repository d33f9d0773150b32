package dropin

import (
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/server"
	"github.com/allcheck/allcheck/mock/internal/source"
)

// runningHub is a machine's hub, which other processes can reach.
type runningHub struct {
	*server.Hub
	listener *server.Listener
	sites    *source.Resolver
}

func (m *machine) startHub() (*runningHub, error) {
	sites := new(source.Resolver)
	config := model.Config{
		Timeout:  m.settings.Timeout,
		Sensors:  m.health.read,
		Fault:    m.fault,
		Expand:   sites.Expand,
		Timeline: m.settings.ReportDir != "",

		SkipKernels:  m.settings.Mock.SkipKernels,
		AllowOverlap: m.settings.Mock.AllowOverlap,
	}
	if seed := m.settings.Seed; seed != nil {
		config.Seed = new(uint64(*seed))
	}
	hub := server.New(config, timing.Default().Hub)
	listener, err := hub.Serve()
	return &runningHub{Hub: hub, listener: listener, sites: sites}, err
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
