package cuda

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

func choicesIn(chosenNetwork string, messages ...string) ccl.Choices {
	var reader choiceReader
	for _, message := range messages {
		entry, _ := parseLogLine("node7:12:34 [0] NCCL INFO " + message + "\n")
		reader.read(entry)
	}
	return reader.snapshot(chosenNetwork)
}

// The rig has no network and no SHARP, so these lines are made from the formats in NCCL's source.
func TestChoicesAreReadFromTheLogOfACluster(t *testing.T) {
	NewWithT(t).Expect(choicesIn("",
		"NCCL version 2.27.3+cuda12.9",
		"NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB eth0:192.0.2.1<0>",
		"Using network IB",
		"Channel 00/0 : 7[7] -> 8[0] [send] via NET/IB/0/GDRDMA",
		"Channel 01/0 : 7[7] -> 8[0] [receive] via NET/AWS Libfabric/1(2)/Shared",
		"Channel 00/0 : 0[0] -> 1[1] via P2P/direct pointer/read",
		"Channel 00 : 0[0] -> 1[1] via SHM/direct/direct",
		"CollNet 00/0 : 0 [send] via COLLNET/SHARP/0",
		"AllReduce: 8 Bytes -> Algo COLLNET_DIRECT proto SIMPLE channel{Lo..Hi}={0..0}",
		"AllReduce: 8 Bytes -> Algo NVLS_TREE proto SIMPLE channel{Lo..Hi}={0..0}",
		"8 Bytes -> Algo 1 proto 1 time 6.8",
		"Reduce: 8 Bytes -> Algo RING proto LL128 channel{Lo..Hi}={0..0}",
	)).To(Equal(ccl.Choices{
		Release: "2.27.3+cuda12.9", Network: "IB", HasSwitch: true, SwitchCalls: 2,
		Transports: []string{"NET/IB/GDRDMA", "NET/AWS Libfabric", "P2P/direct pointer", "SHM/direct", "COLLNET/SHARP"},
		Algorithms: map[string]int{"CollNetDirect/Simple": 1, "NVLSTree/Simple": 1, "Ring/LL128": 2},
	}))
}

func TestOnlyNVLSChannelsShowASwitch(t *testing.T) {
	NewWithT(t).Expect(choicesIn("", "24 coll channels, 24 collnet channels, 0 nvls channels, 32 p2p channels").HasSwitch).To(BeFalse())
	NewWithT(t).Expect(choicesIn("", "24 coll channels, 24 collnet channels, 16 nvls channels, 32 p2p channels").HasSwitch).To(BeTrue())
}

func TestAFallbackHasTheLibrarysReason(t *testing.T) {
	g := NewWithT(t)
	log := []string{"cudaDriverVersion 12090", "Failed to open libibverbs.so[.1]", "Using network Socket", "NET/IB : said of a later communicator"}
	g.Expect(choicesIn("", log...).Fallback).To(Equal("Failed to open libibverbs.so[.1]"))
	g.Expect(choicesIn("", "Using network Socket").Fallback).NotTo(BeEmpty())
	g.Expect(choicesIn("socket", log...).Fallback).To(BeEmpty())
}

func TestTheUserGetsTheLinesThatTheyAskedFor(t *testing.T) {
	lines := map[string]string{
		"version": "NCCL version 2.22.3+cuda12.5",
		"warning": "[2026-01-02 03:04:05] h:1:1 [0] init.cc:1 (f) NCCL WARN bad",
		"note":    "h:1:1 [0] NCCL INFO Using network IB",
		"call":    "h:1:1 [0] NCCL INFO AllReduce: 8 Bytes -> Algo RING proto LL",
		"trace":   "h:1:1 NCCL CALL ncclAllReduce(1,2)",
	}
	for _, tc := range []struct {
		request                  logRequest
		level, subsystems, wants string
	}{
		{logRequest{}, "INFO", "INIT,TUNING", ""},
		{logRequest{level: "VERSION"}, "INFO", "INIT,TUNING", "version"},
		{logRequest{level: "WARN", subsystems: "ALL"}, "INFO", "INIT,TUNING", "version warning"},
		{logRequest{level: "INFO"}, "INFO", "BOOTSTRAP,ENV,INIT,TUNING", "version warning note"},
		{logRequest{level: "WARN", moreLevels: []string{"INFO"}}, "INFO", "BOOTSTRAP,ENV,INIT,TUNING", "version warning note"},
		{logRequest{level: "INFO", subsystems: "NET,TUNING"}, "INFO", "NET,INIT,TUNING", "version warning note call"},
		{logRequest{level: "INFO", subsystems: "^TUNING"}, "INFO", "ALL", "version warning note"},
		{logRequest{level: "TRACE", subsystems: "^INIT,COLL"}, "TRACE", "^COLL", "version warning note call trace"},
	} {
		g := NewWithT(t)
		level, subsystems := tc.request.widened([]string{"INIT", "TUNING"})
		g.Expect([]string{level, subsystems}).To(HaveExactElements(tc.level, tc.subsystems), "%+v", tc.request)
		for name, line := range lines {
			entry, hasLevel := parseLogLine(line)
			g.Expect(hasLevel).To(BeTrue(), line)
			g.Expect(tc.request.wants(entry)).To(Equal(strings.Contains(tc.wants, name)), "%s, for %+v", name, tc.request)
		}
	}
}

func TestALogMayBeAskedForInNCCLsSettingsFile(t *testing.T) {
	g, file := NewWithT(t), filepath.Join(t.TempDir(), "nccl.conf")
	g.Expect(os.WriteFile(file, []byte("#NCCL_DEBUG=TRACE\nNCCL_DEBUG_FILE=a=b.%p\nNCCL_DEBUG=info\nNCCL_DEBUG_SUBSYS=NET"), 0o600)).To(Succeed())
	t.Setenv("NCCL_CONF_FILE", file)
	t.Setenv("NCCL_DEBUG_SUBSYS", "GRAPH")
	for _, name := range []string{"NCCL_DEBUG", "NCCL_DEBUG_FILE"} {
		t.Setenv(name, "")
		g.Expect(os.Unsetenv(name)).To(Succeed())
	}
	request := readLogRequest()
	g.Expect([]string{request.level, request.subsystems, request.file}).To(HaveExactElements("INFO", "GRAPH", "a=b.%p"))
}
