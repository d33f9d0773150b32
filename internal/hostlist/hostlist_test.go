package hostlist

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

var lists = map[string]string{
	"node7 node7":                   "node7",
	"node03 node01 node02 node07":   "node[01-03,07]",
	"n8 n9 n10 n11":                 "n[8-11]",
	"n09 n10 n1 n099 n100":          "n[1,09-10,099-100]",
	"login gpu gpu1 gpu2 a1b2 a1b3": "a1b[2-3],gpu,gpu[1-2],login",
	"10.0.0.2 10.0.0.1 77":          "10.0.0.[1-2],77",
	"a1.example a2.example":         "a1.example,a2.example",
}

func TestFormat(t *testing.T) {
	for hosts, want := range lists {
		NewWithT(t).Expect(Format(strings.Fields(hosts))).To(Equal(want))
	}
	var many []string
	for i := range 1024 {
		many = append(many, fmt.Sprintf("n%04d", i))
	}
	NewWithT(t).Expect(Format(many)).To(Equal("n[0000-1023]"))
}

func TestSlurmReadsTheListsBack(t *testing.T) {
	scontrol, err := exec.LookPath("scontrol")
	if err != nil {
		testenv.Missing(t, "needs Slurm's scontrol on PATH")
	}
	// It wants settings, though this command asks no server.
	conf := filepath.Join(t.TempDir(), "slurm.conf")
	NewWithT(t).Expect(os.WriteFile(conf, []byte("ClusterName=test\nSlurmctldHost=localhost\n"), 0o600)).To(Succeed())
	for hosts, list := range lists {
		result := testenv.Run(t, []string{"SLURM_CONF=" + conf}, scontrol, "show", "hostnames", list)
		distinct := slices.Compact(slices.Sorted(strings.FieldsSeq(hosts)))
		NewWithT(t).Expect(strings.Fields(result.Output)).To(ConsistOf(distinct))
	}
}

func TestAShellGetsTheWordAsItIs(t *testing.T) {
	for _, hosts := range [][]string{{"a1", "a2"}, {"plain"}, {"it's", "$(echo x)", "a b;`c`", "*"}} {
		NewWithT(t).Expect(testenv.Run(t, nil, "sh", "-c", "printf %s "+Word(hosts)).Output).To(Equal(Format(hosts)))
	}
}
