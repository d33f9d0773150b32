package machine

import (
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// LockableBytes is how much memory this process may register with an RDMA device. With no limit it is [math.MaxUint64].
func LockableBytes() (uint64, error) {
	if isExemptFromLimit() {
		return math.MaxUint64, nil
	}
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit)
	return limit.Cur, err
}

// isExemptFromLimit reports whether the process has CAP_IPC_LOCK where that counts, which is outside any user namespace.
func isExemptFromLimit() bool {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil || sets[0].Effective&(1<<unix.CAP_IPC_LOCK) == 0 {
		return false
	}
	users, err := os.ReadFile("/proc/self/uid_map")
	return err != nil || slices.Equal(strings.Fields(string(users)), []string{"0", "0", "4294967295"})
}
