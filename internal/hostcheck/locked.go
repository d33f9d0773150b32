package hostcheck

import "fmt"

const (
	// ampleLockedBytes is as good as no limit. Limits above it often follow the size of the host's memory, and so differ a little.
	ampleLockedBytes = 1 << 30
	// scantLockedBytes is the highest of the usual defaults, which are 64 KiB, 8 MiB and 64 MiB.
	// NCCL registers about 9 MiB for each connection to another host.
	scantLockedBytes = 64 << 20
)

// LockedMemory checks that each host with RDMA may lock ample memory, if most may. NCCL's guide to troubleshooting asks for no limit at all.
// Where real GPUs need RDMA, a limit that was left at its default fails too.
func LockedMemory(hosts []Host, isRDMANeeded bool) Result {
	const advice = "Set memlock to unlimited: in /etc/security/limits.conf, as LimitMEMLOCK of slurmd, or with a container's --ulimit memlock=-1"
	result := Result{lack: noVerbs}
	var users []Host
	var areAmple []bool
	for _, host := range hosts {
		if host.Failure != "" {
			result.gap(host.subject(), "%s", host.Failure)
		} else if host.usesVerbs() {
			result.lack = ""
			users = append(users, host)
			areAmple = append(areAmple, host.LockableBytes >= ampleLockedBytes)
		}
	}
	common := usual(areAmple, trueLast)
	for i, host := range users {
		limit := fmt.Sprintf("the limit on locked memory is %d KiB", host.LockableBytes>>10) // as "ulimit -l" has it
		switch {
		case areAmple[i]:
		case common.value:
			result.fault(host.subject(), advice, "%s, want none or at least 1 GiB %s", limit, common.among("hosts"))
		case isRDMANeeded && host.Ranks[0].IsHardware && host.LockableBytes <= scantLockedBytes:
			result.fault(host.subject(), advice, "%s, which is too little for RDMA, want none", limit)
		default:
			result.oddity(host.subject(), "%s, and NCCL over RDMA may need more", limit)
		}
	}
	return result
}
