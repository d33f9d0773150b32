package suites

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
)

// On sockets all results are right and all pairs equally slow, so no other spec would notice. That spoils a bench too, hence the second label.
func networkSpecs(w *World) {
	if w.Hosts() < 2 {
		return
	}
	It("the library has not fallen back to sockets on a host with RDMA devices", Label("area:bandwidth"), w.OnRanks(func(r *Rank) {
		read := r.Device().Extras().Choices
		if read == nil || read().Network == "" {
			r.Unsupported("the library's log does not name its network")
		}
		reason, devices := read().Fallback, rdmaDevices(w.Setting("sysfs"))
		if reason != "" && len(devices) > 0 {
			r.Fail(fmt.Sprintf("the library uses sockets between hosts, though this host has the RDMA devices %s. It says:\n  %s\n"+
				"If sockets are what you want, set NCCL_NET=Socket", strings.Join(devices, ", "), strings.ReplaceAll(reason, "\n", "\n  ")))
		}
	}))
}

// rdmaDevices lists those that the kernel has, whether or not this process may open them.
func rdmaDevices(sysfs string) []string {
	_, err := os.Stat(filepath.Join(sysfs, "class"))
	Expect(err).NotTo(HaveOccurred(), "the sysfs setting")
	entries, err := os.ReadDir(filepath.Join(sysfs, "class", "infiniband"))
	if !errors.Is(err, fs.ErrNotExist) {
		Expect(err).NotTo(HaveOccurred())
	}
	return mapped(entries, fs.DirEntry.Name)
}
