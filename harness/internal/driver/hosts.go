package driver

import (
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/report"
)

// sayHosts prints the hosts' results, where those are of use. A Go test on one host does not need
// them, and the tables of a bench are followed by them only if there is a host to drain.
func (d *driver) sayHosts() {
	final := d.recorder.Report()
	hosts := final.HostResults()
	switch {
	case d.options.Display == GinkgoReport && len(hosts) < 2:
	case d.options.Display == FailuresOnly && report.HostsWith(report.HostFailed, hosts) == nil:
	default:
		d.display.say(console.Hosts(hosts))
	}
}
