package report

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/hostlist"
)

// SuspectKind says how much a [Suspect] covers.
type SuspectKind string

// The kinds of suspect.
const (
	BadRank SuspectKind = "rank"
	BadHost SuspectKind = "host"
	BadLink SuspectKind = "link"
	// These are parts of the fabric, which many hosts share.
	BadRail   SuspectKind = "rail"
	BadDomain SuspectKind = "domain"
	BadSwitch SuspectKind = "switch"
)

// Suspect is what the evidence singles out. Ranks are the job's, not a subgroup's.
type Suspect struct {
	Kind SuspectKind `json:"kind"`
	// Rank is the lowest of the ranks of a host or of a part of the fabric, or the lower end of a link.
	Rank int    `json:"rank"`
	Host string `json:"host"`
	GPU  string `json:"gpu,omitempty"`
	// Peer is the other end of a link.
	Peer *Peer `json:"peer,omitempty"`
	// Name and Hosts are those of a part of the fabric: its own name, and the hosts that it serves. Host is then empty.
	Name     string   `json:"name,omitempty"`
	Hosts    []string `json:"hosts,omitempty"`
	Evidence []string `json:"evidence"`
}

// Peer is the far end of a link.
type Peer struct {
	Rank int    `json:"rank"`
	Host string `json:"host"`
	GPU  string `json:"gpu,omitempty"`
}

// maxEvidence is the number of lines past which a suspect gains no more.
const maxEvidence = 12

// Accuse records suspects. One that is there already only gains the evidence that is new.
func (r *Report) Accuse(suspects ...Suspect) {
	if len(suspects) == 0 {
		return
	}
	indexOf := make(map[identity]int, len(r.Suspects))
	for i, known := range r.Suspects {
		indexOf[known.identity()] = i
	}
	for _, suspect := range suspects {
		if i, isKnown := indexOf[suspect.identity()]; isKnown {
			r.Suspects[i].addEvidence(suspect.Evidence)
			continue
		}
		indexOf[suspect.identity()] = len(r.Suspects)
		suspect.Evidence = slices.Clone(suspect.Evidence)
		r.Suspects = append(r.Suspects, suspect)
	}
}

func (s *Suspect) addEvidence(lines []string) {
	for _, line := range lines {
		if len(s.Evidence) < maxEvidence && !slices.Contains(s.Evidence, line) {
			s.Evidence = append(s.Evidence, line)
		}
	}
}

// IsOfFabric reports whether the suspect is a rail, a domain or a switch. None of the hosts that it serves is then at fault.
func (s Suspect) IsOfFabric() bool {
	return s.Kind == BadRail || s.Kind == BadDomain || s.Kind == BadSwitch
}

// identity is equal for suspects that name the same rank, host, link or part of the fabric, whatever their evidence.
type identity struct {
	kind       SuspectKind
	host, name string
	rank, peer int
}

func (s Suspect) identity() identity {
	id := identity{kind: s.Kind, host: s.Host, name: s.Name}
	if s.Kind != BadHost && !s.IsOfFabric() {
		id.rank = s.Rank
	}
	if s.Peer != nil {
		id.peer = s.Peer.Rank
	}
	return id
}

// Covers reports whether the rank, which is on that host, is the suspect or a part of it.
// A part of the fabric covers none: its ranks are sound, and only what lies between them is not.
func (s Suspect) Covers(rank int, host string) bool {
	switch {
	case s.IsOfFabric():
		return false
	case s.Kind == BadHost:
		return s.Host == host
	case s.Peer == nil:
		return s.Rank == rank
	case s.Peer.Host != s.Host:
		return s.Host == host || s.Peer.Host == host
	default:
		return s.Rank == rank || s.Peer.Rank == rank
	}
}

// String names the suspect, as in "rank 2 (node7, GPU-5f3e)" or "switch leaf3 (serving node[17-24])".
func (s Suspect) String() string {
	near := Peer{Rank: s.Rank, Host: s.Host, GPU: s.GPU}
	switch {
	case s.Kind == BadDomain:
		return fmt.Sprintf("NVLink domain %s (serving %s)", s.Name, hostlist.Format(s.Hosts))
	case s.IsOfFabric():
		return fmt.Sprintf("%s %s (serving %s)", s.Kind, s.Name, hostlist.Format(s.Hosts))
	case s.Kind == BadHost:
		return "host " + s.Host
	case s.Peer != nil:
		return fmt.Sprintf("the link between %s and %s", near, s.Peer)
	default:
		return near.String()
	}
}

func (p Peer) String() string {
	if p.GPU == "" {
		return fmt.Sprintf("rank %d (%s)", p.Rank, p.Host)
	}
	return fmt.Sprintf("rank %d (%s, %s)", p.Rank, p.Host, p.GPU)
}

// Exclude returns the suspects' hosts as one shell word, to follow "srun --exclude=". A link counts for both its ends,
// and a part of the fabric for no host. It returns "" if that leaves none.
func Exclude(suspects []Suspect) string {
	var hosts []string
	for _, suspect := range suspects {
		hosts = append(hosts, suspect.ownHosts()...)
	}
	if hosts == nil {
		return ""
	}
	return hostlist.Word(hosts)
}
