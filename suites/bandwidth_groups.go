package suites

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/fabric"
	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

const (
	groupBytesOnGPUs      = 128 << 20
	groupBytesWithoutGPUs = 64 << 10
)

// groupKinds returns those that the user has named, or else the usual ones in a job of several hosts.
func (b *bench) groupKinds() []fabric.Kind {
	given := b.settings.Groups
	hasMockHosts := given.HasMockFabric() && b.world.Size() > b.settings.Mock.Devices
	switch {
	case given.Kinds != nil:
		return mapped(given.Kinds, func(name string) fabric.Kind { return fabric.Kind(name) })
	case b.world.Hosts() > 1 || hasMockHosts:
		return []fabric.Kind{fabric.Host, fabric.Rail}
	default:
		return nil
	}
}

// groupsSpec times hosts, rails, domains and switches. It comes before the pairs, which would accuse each host of a slow rail or switch.
func (b *bench) groupsSpec() {
	kinds := b.groupKinds()
	if kinds == nil {
		return
	}
	locate := NewBody(b.world, func(r *Rank, _ struct{}) location { return locateRank(r, b.settings) }, setNeeds...)
	body := b.setsBody()
	endAsUnsupported := NewBody(b.world, remarking((*Rank).Unsupported), Timed())

	It("each host, rail, domain and switch is as fast as its peers", b.measuring(func(m *measurement) {
		for _, kind := range kinds {
			m.mark.Attempted = append(m.mark.Attempted, ledger.Group(string(kind)).Ask)
		}
		timer := &groupTimer{measurement: m, body: body, kinds: kinds}
		timer.takeLocations(locate.Run(m.ctx, struct{}{}))
		m.despiteCulprits(nil, timer.compareWithout)
		gaps := timer.checkKinds()
		if m.mark.Groups == nil && m.shortfalls == nil {
			endAsUnsupported.Run(m.ctx, strings.Join(gaps, "; "))
		}
	}))
}

// groupTimer is the measurement of the groups.
type groupTimer struct {
	*measurement
	body   *Body[share, perf.Timing]
	kinds  []fabric.Kind
	places []fabric.Place
}

// takeLocations keeps the ranks' places, and remarks on the first host whose switch could not be read.
func (t *groupTimer) takeLocations(byRank []location) {
	hostOfNode := map[string]string{}
	for rank, found := range byRank {
		found.Place.Host = t.ranks[rank].Host
		hostOfNode[found.Node] = cmp.Or(hostOfNode[found.Node], found.Place.Host)
		if first := hostOfNode[found.Node]; found.Node != "" && first != found.Place.Host {
			byRank[rank].Problem = fmt.Sprintf("kubernetes-node has the Node %s, as it does on %s: each host needs its own at that path", found.Node, first)
			found.Place.Switch = ""
		}
		t.places = append(t.places, found.Place)
	}
	rank := slices.IndexFunc(byRank, func(found location) bool { return found.Problem != "" })
	if rank < 0 {
		return
	}
	problem := fmt.Sprintf("on %s, %s", t.ranks[rank].Host, byRank[rank].Problem)
	t.remark(verdict.NotChecked, t.notChecked, problem)
	t.addChecks(ledger.Group(string(fabric.Switch)).NotChecked(problem))
}

// compareWithout compares the groups, less the ranks of the culprits, and records what it finds.
func (t *groupTimer) compareWithout(culprits []report.Suspect) {
	how := round{Bytes: groupBytesWithoutGPUs, Calls: lapCalls}
	if t.onGPUs {
		how = round{Bytes: groupBytesOnGPUs, Calls: 2 * lapCalls, StartsTogether: true}
	}
	isCulprit := func(rank int) bool {
		return slices.ContainsFunc(culprits, func(culprit report.Suspect) bool { return culprit.Covers(rank, t.ranks[rank].Machine) })
	}
	t.groups = fabric.Comparison{
		Layout: fabric.NewLayout(t.places, isCulprit),
		Kinds:  t.kinds,
		Bytes:  how.Bytes,
		Limit:  t.newPeers(nil).Limit,
		Measure: func(sets [][]int) []time.Duration {
			return mapped(t.timeSets(t.body, how, sets), func(took perf.Timing) time.Duration { return took.Usual })
		},
	}.Run()
	t.record(how.Bytes)
}

// record prints the table, and gives the report the figures and the suspects.
func (t *groupTimer) record(bytes int) {
	for _, group := range t.groups.Groups {
		group.Backend = t.ranks[0].Backend
		group.Mock = t.isMock
		t.mark.Groups = append(t.mark.Groups, group)
	}
	if t.mark.Groups != nil {
		perf.Comment(t.out, t.about(fmt.Sprintf("groups side by side, all-reduce of %d bytes", bytes)))
		perf.Comment(t.out, console.Clean(fabric.Table(t.mark.Groups)))
	}
	for _, suspect := range t.groups.Suspects {
		t.accuse(suspect, fabric.ShortfallOf)
	}
	for _, text := range t.groups.Unblamed {
		t.remark(verdict.Finding, t.finding, text)
		if t.groups.Suspects != nil { // so that the suspects do not clear the other hosts
			t.mark.Unblamed = text
		}
	}
	for _, text := range t.groups.NotCompared {
		t.remark(verdict.NotChecked, t.notChecked, text)
	}
}

// checkKinds tells the ledger which kinds were timed on every host, and returns why the others were not.
func (t *groupTimer) checkKinds() (gaps []string) {
	layout := fabric.NewLayout(t.places, func(int) bool { return false })
	for _, kind := range t.kinds {
		ask, gap := ledger.Group(string(kind)), layout.Gap(kind)
		if gap == "" {
			t.addChecks(ask.Met())
			continue
		}
		if t.world.Size() == slices.Max(t.world.Sizes()) { // a smaller world need not have every kind
			t.addChecks(ask.NotChecked(gap))
		}
		gaps = append(gaps, gap)
	}
	return gaps
}
