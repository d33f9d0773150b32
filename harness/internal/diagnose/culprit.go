package diagnose

import (
	"cmp"
	"slices"

	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/blame"
	"github.com/allcheck/allcheck/internal/report"
)

// Round is one step of the search for a culprit.
type Round struct {
	// Number counts from 1.
	Number int
	// Groups are disjoint sets of the world's ranks, to be tried side by side.
	Groups [][]int
	// Settings are those to change, by key.
	Settings map[string]string
}

// Search looks for the rank, host or link behind a failure, by doing again on subgroups what failed.
type Search struct {
	Failure *Failure
	// Spec is the text of the spec that failed.
	Spec string
	// Places are those of the world's ranks.
	Places []protocol.Place
	// Rerun returns whether each of the round's groups passed. An error calls the search off.
	Rerun func(Round) (passed []bool, err error)
}

// Culprit runs the search. It returns suspects or the reason why there are none.
func (s Search) Culprit() Accusation {
	var accusation Accusation
	if s.Failure.Replay != nil { // these settings make the rounds quick, but may not suit fewer ranks
		accusation = s.isolate(s.Failure.Replay)
	}
	if accusation.Suspects == nil {
		accusation = s.isolate(nil)
	}
	for i := range accusation.Suspects {
		suspect := &accusation.Suspects[i]
		suspect.Evidence = slices.Insert(suspect.Evidence, 0, "rerun on subgroups: "+s.Spec)
		if suspect.Kind != report.BadHost {
			suspect.GPU = s.gpuOf(suspect.Rank)
		}
		if suspect.Peer != nil {
			suspect.Peer.GPU = s.gpuOf(suspect.Peer.Rank)
		}
	}
	return accusation
}

func (s Search) isolate(changed map[string]string) Accusation {
	hosts := make([]string, len(s.Places))
	for rank, place := range s.Places {
		hosts[rank] = place.Host
	}
	var calledOff error
	rounds := 0
	failedAgain := false
	result := blame.Isolate(hosts, nil, func(groups [][]int) []bool {
		rounds++
		passed, err := s.Rerun(Round{Number: rounds, Groups: groups, Settings: changed})
		if err != nil {
			calledOff = err
			return nil
		}
		if slices.Contains(passed, false) {
			failedAgain = true
		}
		return passed
	})
	switch {
	case result.Suspects != nil:
		return Accusation{Suspects: result.Suspects, Unblamed: result.Unblamed}
	case calledOff != nil:
		return Accusation{Unblamed: "the search was called off: " + firstLine(calledOff.Error())}
	case s.Failure.FromOutside && rounds > 0 && !failedAgain && changed == nil:
		return s.accuseTheOnlyCause()
	default:
		return Accusation{Unblamed: result.Unblamed}
	}
}

// accuseTheOnlyCause is for a rank that was killed or frozen once, as by its host running out of memory.
func (s Search) accuseTheOnlyCause() Accusation {
	var accusation Accusation
	for rank, cause := range s.Failure.Causes {
		accusation.Suspects = append(accusation.Suspects, report.Suspect{
			Kind:     report.BadRank,
			Rank:     rank,
			Host:     s.Places[rank].Host,
			Evidence: []string{"it alone " + cause.Headline, "that did not happen again in any rerun"},
		})
	}
	return accusation
}

// gpuOf prefers what the rank itself has said to what was planned for it.
func (s Search) gpuOf(rank int) string {
	if s.Failure.Identities == nil {
		return s.Places[rank].GPU
	}
	return cmp.Or(s.Failure.Identities[rank].UUID, s.Places[rank].GPU)
}
