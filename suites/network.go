package suites

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/judge"
	"github.com/allcheck/allcheck/internal/settings"
)

// networkSpecs are for a world of several hosts. On sockets all results are right and all pairs equally slow, so no other
// spec would notice. That spoils a bench too, hence the second label.
func networkSpecs(w *World, given *settings.Settings) {
	if w.Hosts() < 2 {
		return
	}
	It("the library has not fallen back to sockets on a host with RDMA devices", Label("area:bandwidth"), w.OnRanks(func(r *Rank) {
		choices := choicesOf(r)
		if choices.Network == "" {
			r.Unsupported("the library's log does not name its network")
		}
		devices, err := rdmaDevices(given.Sysfs)
		Expect(err).NotTo(HaveOccurred())
		Expect(judge.Network(choices.Fallback, devices)).To(Succeed())
	}))
}

// choicesOf returns what the rank's library has logged so far, which is nothing for a backend that reads no log.
func choicesOf(r *Rank) ccl.Choices {
	if choices := r.Device().Extras().Choices; choices != nil {
		return choices()
	}
	return ccl.Choices{}
}

// rdmaDevices lists those that the kernel has, whether or not this process may open them.
func rdmaDevices(sysfs string) ([]string, error) {
	classes := filepath.Join(sysfs, "class")
	if _, err := os.Stat(classes); err != nil {
		return nil, fmt.Errorf("the sysfs setting is %s, want the folder where sysfs is mounted: %w", sysfs, err)
	}
	entries, err := os.ReadDir(filepath.Join(classes, "infiniband"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing the RDMA devices: %w", err)
	}
	return mapped(entries, fs.DirEntry.Name), nil
}
