// Package fabric times the parts of a job's fabric side by side, and names the part that the slow ones have in common.
//
// It times whole groups, which show what each part delivers, and pairs of ranks, which are all of one size and so can be compared
// anywhere. A pair is no faster than the slowest part that it passes through, so one fast pair clears all of its parts.
// It knows nothing of devices: the caller hands in the means to time.
package fabric

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/partition"
)

// Kind is a kind of group.
type Kind string

// The kinds, as the setting bench.groups names them.
const (
	Host   Kind = "host"
	Rail   Kind = "rail"
	Domain Kind = "domain"
	Switch Kind = "switch"
)

// Kinds lists them all.
var Kinds = []Kind{Host, Rail, Domain, Switch}

// Place is where a rank is.
type Place struct {
	Host string
	// Domain is its NVLink domain, if that may span hosts, and Switch its host's leaf switch. Each is "" where none is known.
	Domain, Switch string
	// NICs names those that are nearest to its GPU, if they are known.
	NICs []string
}

// Layout is the places of a world's ranks. A rank's rail is its number among those of its host.
type Layout struct {
	places []Place
	rails  []int
	// ranks are those that may be timed, in order.
	ranks []int
	// members has those of each group, by its kind and name, and names lists each kind's groups in the order of their first ranks.
	members map[Kind]map[string][]int
	names   map[Kind][]string
}

// NewLayout takes the places by rank. A rank that is left out keeps its rail, and is in no group.
func NewLayout(places []Place, isLeftOut func(rank int) bool) *Layout {
	l := &Layout{places: places, members: map[Kind]map[string][]int{}, names: map[Kind][]string{}}
	ranksOn := map[string]int{}
	for rank, place := range places {
		l.rails = append(l.rails, ranksOn[place.Host])
		ranksOn[place.Host]++
		if !isLeftOut(rank) {
			l.ranks = append(l.ranks, rank)
		}
	}
	for _, kind := range Kinds {
		l.members[kind] = map[string][]int{}
		for _, ranks := range partition.By(l.ranks, func(rank int) string { return l.nameOf(kind, rank) }) {
			if name := l.nameOf(kind, ranks[0]); name != "" {
				l.members[kind][name] = ranks
				l.names[kind] = append(l.names[kind], name)
			}
		}
	}
	return l
}

// nameOf returns the name of the rank's group of that kind, or "".
func (l *Layout) nameOf(kind Kind, rank int) string {
	switch kind {
	case Host:
		return l.places[rank].Host
	case Rail:
		return strconv.Itoa(l.rails[rank])
	case Domain:
		return l.places[rank].Domain
	default:
		return l.places[rank].Switch
	}
}

// island is the most that NVLink joins: a domain, or else a host. Between two islands lies the network.
type island struct{ domain, host string }

func (l *Layout) islandOf(rank int) island {
	place := l.places[rank]
	if place.Domain != "" {
		return island{domain: place.Domain}
	}
	return island{host: place.Host}
}

func (l *Layout) hostOf(rank int) string   { return l.places[rank].Host }
func (l *Layout) switchOf(rank int) string { return l.places[rank].Switch }
func (l *Layout) railOf(rank int) int      { return l.rails[rank] }

// hostsOf lists the hosts of the ranks, each once.
func (l *Layout) hostsOf(ranks []int) []string {
	var hosts []string
	for _, together := range partition.By(ranks, l.hostOf) {
		hosts = append(hosts, l.hostOf(together[0]))
	}
	return hosts
}

// timable lists the names of the kind's groups that have two ranks or more.
func (l *Layout) timable(kind Kind) []string {
	return slices.DeleteFunc(slices.Clone(l.names[kind]), func(name string) bool { return len(l.members[kind][name]) < 2 })
}

// Gap says why the groups of a kind cannot be timed, or not on every host. It is "" if they can.
func (l *Layout) Gap(kind Kind) string {
	nameless := slices.DeleteFunc(slices.Clone(l.ranks), func(rank int) bool { return l.nameOf(kind, rank) != "" })
	hosts := hostlist.Format(l.hostsOf(nameless))
	switch {
	case len(nameless) > 0 && kind == Domain:
		return fmt.Sprintf("on %s, NVML gives no NVLink domain that may span hosts", hosts)
	case len(nameless) > 0:
		return fmt.Sprintf("no switch is known for %s: give Slurm a topology.conf, or set kubernetes-node", hosts)
	case len(l.timable(kind)) > 0:
		return ""
	case kind == Rail:
		return "a rail needs two hosts or more"
	default:
		return fmt.Sprintf("no %s has two ranks or more", kind)
	}
}
