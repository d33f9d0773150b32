package fabric_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/fabric"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
)

func with(m machine, faults ...fault) machine {
	m.faults = faults
	return m
}

var (
	flat  = machine{hosts: 12, gpus: 8}
	tree  = machine{hosts: 16, gpus: 8, perSwitch: 4}
	racks = machine{hosts: 24, gpus: 4, perSwitch: 12, perDomain: 6}
	// No other switch of uneven has as few hosts as its last.
	uneven = machine{hosts: 15, gpus: 4, perSwitch: 4}
)

func wording(outcome fabric.Outcome) string {
	lines := slices.Concat(outcome.Unblamed, outcome.NotCompared)
	for _, suspect := range outcome.Suspects {
		lines = append(lines, fabric.ShortfallOf(suspect).Error())
		for _, line := range suspect.Evidence[1 : len(suspect.Evidence)-1] {
			lines = append(lines, "  "+line)
		}
	}
	return strings.Join(lines, "\n")
}

func TestEachFaultIsOneSuspectEvenAfterThePairs(t *testing.T) {
	unnamedLeaf := railAtSwitch(1, 3)
	unnamedLeaf.suspect = "rail 3 (serving n[4-7])"
	link := fault{"the link between rank 17 (n2) and rank 18", func(_ *machine, a, b int) bool { return a == 17 && b == 18 }}
	var all []string
	for _, tc := range []struct {
		name string
		machine
	}{
		{"a rail", with(flat, rail(3))},
		{"a NIC", with(tree, nic(21))},
		{"a GPU", with(tree, gpu(21))},
		{"a GPU's NVLinks", with(tree, nvlinks(21))},
		{"a GPU's NVLinks in a domain", with(racks, nvlinks(21))},
		{"a link in a host", with(tree, link)},
		{"a host", with(tree, wholeHost(5))},
		{"a host's network", with(racks, hostNetwork(5))},
		{"a host's inside", with(tree, hostInside(5))},
		{"a switch", with(tree, leafSwitch(2))},
		{"an uplink", with(tree, uplink(2))},
		{"an uplink of an oversubscribed fabric", with(machine{hosts: 16, gpus: 8, perSwitch: 4, spine: 3}, uplink(2))},
		{"one rail's switch", with(tree, railAtSwitch(1, 3))},
		{"one rail's switch that nobody has named", with(machine{hosts: 16, gpus: 8, perSwitch: 4, hidesSwitches: true}, unnamedLeaf)},
		{"a domain", with(racks, domain(1))},
		{"a switch that has no peer", with(uneven, leafSwitch(3))},
		{"one of two switches", with(machine{hosts: 8, gpus: 4, perSwitch: 4}, leafSwitch(0))},
		{"a switch of hosts with one GPU", with(machine{hosts: 6, gpus: 1, perSwitch: 2}, leafSwitch(1))},
		{"a NIC of two hosts", with(machine{hosts: 2, gpus: 8}, nic(11))},
		{"a rail of two hosts", with(machine{hosts: 2, gpus: 8}, rail(3))},
		{"a NIC of two racks", with(machine{hosts: 8, gpus: 4, perSwitch: 4, perDomain: 4}, nic(21))},
		{"a rail and a switch", with(tree, rail(3), leafSwitch(2))},
		{"a switch and a NIC", with(tree, leafSwitch(2), nic(21))},
		{"two NICs of a rail", with(flat, nic(11), nic(19))},
		{"a host that is alone at its switch", with(machine{hosts: 13, gpus: 4, perSwitch: 4}, hostNetwork(12))},
		{"a domain of two hosts", with(machine{hosts: 8, gpus: 4, perDomain: 2}, domain(1))},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := NewWithT(t)
			outcome := tc.compare(1)
			suspects := slices.Concat(outcome.Suspects, tc.comparePairs(1, outcome).Suspects)
			missed, wrong := tc.score(suspects)
			g.Expect(missed+wrong).To(BeZero(), "%v", suspects)
			all = append(all, tc.name+":\n"+wording(outcome))

			twin := with(tc.machine)
			healthy := twin.compare(1)
			g.Expect(healthy.Suspects).To(BeEmpty())
			g.Expect(healthy.Groups).To(HaveEach(HaveField("Slow", false)))
		})
	}
	golden.Failure(t, "faults", strings.Join(all, "\n\n"))
}

func TestWhatMayBeSlowByDesignAccusesNobody(t *testing.T) {
	g := NewWithT(t)
	farFromNICs := with(flat, rail(4), rail(5), rail(6), rail(7))
	g.Expect(farFromNICs.compare(1).Suspects).To(HaveLen(4), "where each GPU has a NIC")
	farFromNICs.nics = 4
	outcome := farFromNICs.compare(1)
	g.Expect(outcome.Suspects).To(BeEmpty())
	golden.Failure(t, "half-the-rails", wording(outcome))

	unnamedSpine := machine{hosts: 16, gpus: 8, perSwitch: 4, spine: 3, hidesSwitches: true}
	g.Expect(unnamedSpine.compare(1).Suspects).To(BeEmpty())
}

func TestAGroupThatIsSlowOnlyAsAWholeIsNamedAsSuch(t *testing.T) {
	m := with(tree)
	m.slowWhole = func(ranks []int) bool {
		return len(ranks) > 2 && slices.Contains(ranks, 16) && slices.Contains(ranks, 17)
	}
	outcome := m.compare(1)
	NewWithT(t).Expect(outcome.Suspects).To(ConsistOf(HaveField("Host", "n2")))
	golden.Failure(t, "only-as-a-whole", wording(outcome))
}

func TestAHealthyNoisyMachineAccusesNobody(t *testing.T) {
	t.Parallel()
	for _, m := range []machine{{hosts: 3, gpus: 2}, uneven, racks} {
		for _, m.noise = range []float64{0.1, 0.3, 0.5, 0.8, 0.95} {
			for seed := range seeds(10, 200) {
				NewWithT(t).Expect(m.compare(seed).Suspects).To(BeEmpty(), "%d hosts, noise %v, seed %d", m.hosts, m.noise, seed)
			}
		}
	}
}

func seeds(quick, nightly uint64) uint64 {
	if os.Getenv("TEST_NIGHTLY") != "" {
		return nightly
	}
	return quick
}

// randomMachine has up to two faults, of which neither lies behind the other.
func randomMachine(random *rand.Rand) machine {
	m := machine{gpus: 8, perSwitch: 4 + 2*random.IntN(3), spine: float64(1 + random.IntN(3)), noise: float64(random.IntN(3)) / 20}
	switches := 5 + random.IntN(3)
	m.hosts = switches*m.perSwitch - 2*random.IntN(2)
	// Each fault has a switch and a rail of its own.
	leaves, rails := random.Perm(switches-1), random.Perm(m.gpus)
	for i := range random.IntN(3) {
		host := leaves[i]*m.perSwitch + random.IntN(m.perSwitch)
		rank := host*m.gpus + rails[i]
		kinds := []fault{
			nic(rank), gpu(rank), nvlinks(rank), wholeHost(host), hostNetwork(host), hostInside(host),
			rail(rails[i]), leafSwitch(leaves[i]), uplink(leaves[i]), railAtSwitch(leaves[i], rails[i]),
		}
		m.faults = append(m.faults, kinds[random.IntN(len(kinds))])
	}
	return m
}

func TestRandomFaultsAreNamed(t *testing.T) {
	t.Parallel()
	var faults, missed, wrong int
	machines := seeds(60, 1000)
	for seed := range machines {
		m := randomMachine(rand.New(rand.NewPCG(seed, 2)))
		suspects := m.compare(seed).Suspects
		ownMissed, ownWrong := m.score(suspects)
		if ownMissed+ownWrong > 0 {
			t.Logf("seed %d: want %v, got %v", seed, m.faults, suspects)
		}
		faults += len(m.faults)
		missed += ownMissed
		wrong += ownWrong
	}
	t.Logf("%d machines, %d faults: %d missed, %d wrong suspects", machines, faults, missed, wrong)
	NewWithT(t).Expect(missed + wrong).To(BeZero())
}

func TestRoundsDoNotGrowWithTheJob(t *testing.T) {
	t.Parallel()
	var rounds []int
	for _, hosts := range []int{128, 2048} {
		m := with(machine{hosts: hosts, gpus: 8, perSwitch: 32}, rail(3), leafSwitch(2), nic(21))
		missed, wrong := m.score(m.compare(1).Suspects)
		NewWithT(t).Expect(missed + wrong).To(BeZero())
		rounds = append(rounds, m.rounds)
	}
	NewWithT(t).Expect(rounds[1]).To(BeNumerically("<=", rounds[0]+2), "%v", rounds)
}

func TestTheTableListsTheSlowestOfManyGroups(t *testing.T) {
	m := with(machine{hosts: 18, gpus: 2, perSwitch: 4}, wholeHost(17))
	outcome := m.compare(1)
	NewWithT(t).Expect(report.Exclude(outcome.Suspects)).To(Equal("n17"))
	golden.Failure(t, "table", strings.TrimSpace(fabric.Table(outcome.Groups)))
}

// BenchmarkComparisons gives the driver's time and memory for the groups and then the pairs, on a machine with three faults.
func BenchmarkComparisons(b *testing.B) {
	for _, hosts := range []int{128, 2048} {
		b.Run(fmt.Sprint(hosts, " hosts"), func(b *testing.B) {
			b.ReportAllocs()
			m := with(machine{hosts: hosts, gpus: 8, perSwitch: 32, noise: 0.01}, rail(3), leafSwitch(2), nic(21))
			for b.Loop() {
				m.comparePairs(1, m.compare(1))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*hosts*m.gpus), "us/rank")
			b.ReportMetric(float64(m.rounds)/float64(b.N), "rounds")
		})
	}
}
