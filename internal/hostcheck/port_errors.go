package hostcheck

import (
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/rdma"
)

// PortErrors checks that no RDMA port has flapped, gone down or counted errors, as [rdma.Rises] judges that.
// first has each host's ports, by its name, as the run began.
func PortErrors(hosts []Host, first map[string]rdma.Reading) Result {
	result := Result{lack: noPorts}
	for _, host := range hosts {
		before := first[host.Name].Select(host.Selection)
		if unread := host.unread(); unread != "" {
			result.gap(host.subject(), "%s", unread)
		}
		if host.Failure != "" {
			continue
		}
		for _, rise := range rdma.Rises(before, host.RDMA) {
			if rise.IsFault {
				result.fault(host.subject(), rdma.Advice, "%s", rise.Text)
			} else {
				result.oddity(host.subject(), "%s", rise.Text)
			}
		}
		for _, port := range before.Active() {
			result.lack = ""
			noteBlindCounters(&result, host, port)
		}
		for _, port := range host.RDMA.Active() {
			if !slices.ContainsFunc(before.Active(), func(was rdma.Port) bool { return was.Name() == port.Name() }) {
				result.gap(host.subject(), "%s was not seen to be active as the run began", port)
			}
		}
	}
	return result
}

func noteBlindCounters(result *Result, host Host, port rdma.Port) {
	if !port.HasCounters() {
		result.gap(host.subject(), "%s has no error counters", port)
	}
	if full := port.Saturated(); full != nil {
		result.gap(host.subject(), "%s cannot count any more in %s: reset its counters with perfquery -R", port, strings.Join(full, ", "))
	}
}
