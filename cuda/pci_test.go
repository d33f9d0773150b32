package cuda

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyComputeGPUsCountAsInstalled(t *testing.T) {
	g, folder := NewWithT(t), t.TempDir()
	for address, ids := range map[string][3]string{
		"h100":       {"0x10de", "0x2330", "0x030200"},
		"nvswitch":   {"0x10de", "0x22a3", "0x068000"},
		"mi300":      {"0x1002", "0x74a1", "0x120000"},
		"mi250":      {"0x1002", "0x740c", "0x038000"},
		"integrated": {"0x1002", "0x150e", "0x038000"},
	} {
		g.Expect(os.Mkdir(filepath.Join(folder, address), 0o700)).To(Succeed())
		for i, name := range []string{"vendor", "device", "class"} {
			g.Expect(os.WriteFile(filepath.Join(folder, address, name), []byte(ids[i]+"\n"), 0o600)).To(Succeed())
		}
	}
	g.Expect(installed(folder, isNVIDIAGPU)).To(ConsistOf("10de:2330 at h100"))
	g.Expect(installed(folder, isAMDAccelerator)).To(ConsistOf("1002:74a1 at mi300", "1002:740c at mi250"))
}
