package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/report"
)

// MinHostsForCuts is the fewest hosts of which two can be cut off from each other, and both still reach the first.
const MinHostsForCuts = 3

// Cuts are hosts that cannot connect to each other, though most can.
type Cuts struct {
	Suspects []report.Suspect
}

// maxCutsShown is how many cuts a failure lists.
const maxCutsShown = 8

func (c *Cuts) String() string {
	var lines []string
	for _, suspect := range c.Suspects[:min(len(c.Suspects), maxCutsShown)] {
		lines = append(lines, suspect.Evidence[0])
	}
	return strings.Join(lines, "\n")
}

// CutsAmong takes a place on each host, and why each host could not connect to those of its [partition.Neighbours] that it could not.
//
// A link is cut if neither end can connect to the other. A host that reaches only one neighbour is named in place of its links.
// It returns nil if none is cut, or if half or more are: that is a firewall, and the library may well use another network.
func CutsAmong(hosts []protocol.Place, unreached []map[int]string) *Cuts {
	var links [][2]int
	cutsOf := make([]int, len(hosts))
	neighbours := len(partition.Neighbours(0, len(hosts))) // all have as many
	for a := range hosts {
		for _, b := range slices.Sorted(maps.Keys(unreached[a])) {
			if a < b && b < len(hosts) && unreached[b][a] != "" {
				links = append(links, [2]int{a, b})
				cutsOf[a]++
				cutsOf[b]++
			}
		}
	}
	allLinks := len(hosts) * neighbours / 2
	if len(links) == 0 || 2*len(links) >= allLinks {
		return nil
	}

	cuts := &Cuts{}
	isCutOff := func(host int) bool { return cutsOf[host] > 1 && cutsOf[host] >= neighbours-1 }
	for host, place := range hosts {
		if isCutOff(host) {
			evidence := fmt.Sprintf("%s cannot connect to %d of the %d hosts that it tried, nor they to it", place.Host, cutsOf[host], neighbours)
			cuts.Suspects = append(cuts.Suspects, report.Suspect{Kind: report.BadHost, Rank: place.Rank, Host: place.Host, Evidence: []string{evidence}})
		}
	}
	for _, link := range links {
		if isCutOff(link[0]) || isCutOff(link[1]) {
			continue
		}
		near, far := hosts[link[0]], hosts[link[1]]
		evidence := fmt.Sprintf("%s and %s cannot connect to each other, and each can to other hosts: %s", near.Host, far.Host, unreached[link[0]][link[1]])
		cuts.Suspects = append(cuts.Suspects, report.Suspect{
			Kind:     report.BadLink,
			Rank:     near.Rank,
			Host:     near.Host,
			Peer:     &report.Peer{Rank: far.Rank, Host: far.Host},
			Evidence: []string{evidence},
		})
	}
	return cuts
}
