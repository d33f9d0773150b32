package report

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/hostlist"
)

// MarkName is the name of the Ginkgo report entries that hold a [Mark].
const MarkName = "allcheck report"

// Mark is what a spec adds to the report besides its outcome. It travels as text in a Ginkgo report entry,
// and so reaches the process that writes the report under "ginkgo -p".
type Mark struct {
	Figures  []Figure  `json:"figures,omitempty"`
	Pairs    []Pair    `json:"pairs,omitempty"`
	Suspects []Suspect `json:"suspects,omitempty"`
	Unblamed string    `json:"unblamed,omitempty"`
	// TooSlow says that the spec failed for its speed alone.
	TooSlow bool `json:"too_slow,omitempty"`
}

// Encode returns the mark as JSON.
func (m Mark) Encode() string {
	encoded, _ := json.Marshal(scrubbed(m)) // only a number that is not finite could fail
	return string(encoded)
}

// DecodeMark is the reverse of [Mark.Encode].
func DecodeMark(text string) (Mark, error) {
	var m Mark
	if err := json.Unmarshal([]byte(text), &m); err != nil {
		return Mark{}, fmt.Errorf("a report entry named %q is not allcheck's: %w", MarkName, err)
	}
	return m, nil
}

// Add records a spec and its marks.
func (r *Report) Add(spec Spec, marks ...Mark) {
	r.Specs = append(r.Specs, spec)
	for _, mark := range marks {
		r.Figures = append(r.Figures, mark.Figures...)
		r.Pairs = append(r.Pairs, mark.Pairs...)
		r.Accuse(mark.Suspects...)
		if r.Unblamed == "" {
			r.Unblamed = mark.Unblamed
		}
	}
}

const maxEvidence = 12

// Accuse records suspects. One that is there already only gains evidence.
func (r *Report) Accuse(suspects ...Suspect) {
	for _, suspect := range suspects {
		i := slices.IndexFunc(r.Suspects, suspect.is)
		if i < 0 {
			suspect.Evidence = slices.Clone(suspect.Evidence)
			r.Suspects = append(r.Suspects, suspect)
			continue
		}
		known := &r.Suspects[i]
		for _, line := range suspect.Evidence {
			if len(known.Evidence) < maxEvidence && !slices.Contains(known.Evidence, line) {
				known.Evidence = append(known.Evidence, line)
			}
		}
	}
}

func (s Suspect) is(other Suspect) bool {
	if s.Kind != other.Kind || s.Host != other.Host || (s.Peer == nil) != (other.Peer == nil) {
		return false
	}
	return s.Kind == BadHost || s.Rank == other.Rank && (s.Peer == nil || s.Peer.Rank == other.Peer.Rank)
}

// String names the suspect, as in "rank 2 (node7, GPU-5f3e)".
func (s Suspect) String() string {
	near := Peer{Rank: s.Rank, Host: s.Host, GPU: s.GPU}
	switch {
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

// Exclude returns the suspects' hosts as one shell word, to follow "srun --exclude=". A link counts for both its ends.
func Exclude(suspects []Suspect) string {
	var hosts []string
	for _, suspect := range suspects {
		if hosts = append(hosts, suspect.Host); suspect.Peer != nil {
			hosts = append(hosts, suspect.Peer.Host)
		}
	}
	return hostlist.Word(hosts)
}
