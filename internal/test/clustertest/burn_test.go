//go:build linux

package clustertest

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestABurnAcrossHostsLoadsEachHostAndRail(t *testing.T) {
	testenv.Nightly(t)
	needs(t, "mpirun.openmpi")
	g := NewWithT(t)
	hosts := newHosts(t, 2)
	out := t.TempDir()
	shell, _ := remoteShell(t, hosts)
	across := mpirun + "--mca plm_rsh_agent " + shell + " --mca plm_rsh_no_tree_spawn 1 -x ALLCHECK_TOKEN -x ALLCHECK_CONFIG -n 4 --host " +
		hosts[0].address + ":2," + hosts[1].address + ":2"
	const burn = " allcheck burn --backends mock --duration 2s --mock-fault rare-share:rank=3,every=100 --report-dir "
	g.Expect(hosts[0].run(t, []string{token}, words(t, across+burn+out)...)).To(ends(1, `suspect: rank 3`))
	written := reportIn(t, out)
	g.Expect(written).To(suspects(3, "node2"))
	g.Expect(written.Burns[0].Series).To(ContainElements(
		HaveField("Name", "all-reduce on each host"), HaveField("Name", "all-reduce on rails of neighbouring hosts")))
}
