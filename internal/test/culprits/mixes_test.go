package culprits

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

// kind is a fault that belongs to one rank, or to the link between two.
type kind struct {
	// format takes the rank, and for a link the peer.
	format         string
	isLink, isSlow bool
}

var kinds = []kind{
	{format: "bitflip:rank=%d"},
	{format: "flaky:rank=%d"},
	{format: "missing-share:rank=%d"},
	{format: "crash:rank=%d"},
	{format: "hang:rank=%d"},
	{format: "slow:rank=%d,delay=10ms", isSlow: true},
	{format: "slow:rank=%d,every=3,delay=30ms", isSlow: true},
	{format: "bad-link:rank=%d,peer=%d", isLink: true},
	{format: "hang:rank=%d,peer=%d", isLink: true},
	{format: "slow-link:rank=%d,peer=%d,delay=10ms", isLink: true, isSlow: true},
}

// mix is up to three faults that have no rank in common, and leave at least one rank healthy.
type mix struct {
	ranks  int
	faults []string
	// culprits are "3" for a rank and "1-3" for a link.
	culprits []string
	status   verdict.Status
}

func drawMix(seed int) mix {
	random := rand.New(rand.NewPCG(uint64(seed), 12))
	m := mix{ranks: 4 + random.IntN(13), status: verdict.Unfit}
	free := random.Perm(m.ranks)
	for range 1 + random.IntN(3) {
		k := kinds[random.IntN(len(kinds))]
		switch {
		case k.isLink && len(free) > 2:
			m.faults = append(m.faults, fmt.Sprintf(k.format, free[0], free[1]))
			m.culprits = append(m.culprits, fmt.Sprint(min(free[0], free[1]), "-", max(free[0], free[1])))
			free = free[2:]
		case !k.isLink && len(free) > 1:
			m.faults = append(m.faults, fmt.Sprintf(k.format, free[0]))
			m.culprits = append(m.culprits, fmt.Sprint(free[0]))
			free = free[1:]
		default:
			continue
		}
		if !k.isSlow {
			m.status = verdict.Fail
		}
	}
	return m
}

// commands take turns. Each checks both results and speed.
var commands = [][]string{
	{"bench", "all-reduce", "-b=64K", "-e=64K", "-n=3"},
	{"run", "--label-filter=area:ops || area:bandwidth", "--focus=reduce sum|each pair"},
}

// runOnMock returns the report of a command, and its suspects as [mix.culprits] has them.
func runOnMock(t *testing.T, ranks, seed int, args ...string) (saved *report.Report, named []string) {
	out := t.TempDir()
	args = slices.Concat(args, []string{"--backends=mock", fmt.Sprint("--ranks=", ranks), fmt.Sprint("--seed=", seed), "--report-dir", out})
	testenv.Run(t, nil, testenv.Build(t, "./cmd/allcheck", "build"), args...)
	saved, err := report.Read(out)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, suspect := range saved.Suspects {
		name := fmt.Sprint(suspect.Rank)
		if suspect.Peer != nil {
			name += fmt.Sprint("-", suspect.Peer.Rank)
		}
		named = append(named, name)
	}
	return saved, named
}

// countFrom returns the number that the variable gives, or the usual one.
func countFrom(t *testing.T, variable string, usual int) int {
	text := os.Getenv(variable)
	if text == "" {
		return usual
	}
	count, err := strconv.Atoi(text)
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), variable)
	return count
}

func TestMixesOfFaultsNameTheirCulpritsAndNoInnocent(t *testing.T) {
	testenv.WaitsOutATimeout(t)
	mixes := countFrom(t, "TEST_MIXES", 2)
	var exact atomic.Int64
	t.Cleanup(func() {
		fmt.Printf("%d of %d mixes named exactly their culprits\n", exact.Load(), mixes)
		NewWithT(t).Expect(100*int(exact.Load())).To(BeNumerically(">=", 95*mixes), "at least 95% must")
	})
	for seed := range mixes {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			g, m := NewWithT(t), drawMix(seed)
			fault := strings.Join(m.faults, "+")
			saved, named := runOnMock(t, m.ranks, seed, slices.Concat(commands[seed%len(commands)], []string{"--timeout=3s", "--mock-fault=" + fault})...)
			for _, name := range named {
				g.Expect(m.culprits).To(ContainElement(name), "an innocent is named, with %s on %d ranks", fault, m.ranks)
			}
			if len(named) < len(m.culprits) || saved.ExitStatus != m.status {
				fmt.Printf("mix %d, %s on %d ranks: status %d, and only %v named\n", seed, fault, m.ranks, saved.ExitStatus, named)
				return
			}
			exact.Add(1)
		})
	}
}

func TestCleanRunsNameNobody(t *testing.T) {
	for seed := range countFrom(t, "TEST_CLEAN_RUNS", 1) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			saved, named := runOnMock(t, 4+seed%13, seed, "bench", "all-reduce", "host-to-device", "device-to-device", "-b=64K", "-e=64K")
			NewWithT(t).Expect(named).To(BeEmpty())
			NewWithT(t).Expect(saved.ExitStatus).To(Equal(verdict.Pass))
		})
	}
}
