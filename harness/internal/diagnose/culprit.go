package diagnose

import (
	"cmp"
	"maps"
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
	// IsWithoutSuspects marks a try of all the other ranks, which looks for nobody and has the number of the round to come.
	// IsGlance means that it is likely to pass, and is to be brief.
	IsWithoutSuspects bool
	IsGlance          bool
}

// Search looks for the ranks, hosts and links behind a failure, by doing again on subgroups what failed.
type Search struct {
	Failure *Failure
	// Spec is the text of the spec that failed.
	Spec string
	// Places are those of the world's ranks.
	Places []protocol.Place
	// Known are the suspects of the world's earlier failures. The search looks only for others.
	Known []report.Suspect
	// CanRunAlone means that what failed can be tried on one rank.
	CanRunAlone bool
	// Rerun returns whether each of the round's groups passed. An error calls the search off.
	Rerun func(Round) (passed []bool, err error)
	// Found, if set, is told of each new suspect as soon as it is proven.
	Found func([]report.Suspect)
}

// Culprits runs the search. It returns the new suspects, and says why if something still fails that no suspect explains.
func (s Search) Culprits() Accusation {
	if s.Failure.Cuts != nil {
		if cuts := slices.DeleteFunc(slices.Clone(s.Failure.Cuts.Suspects), s.isKnown); len(cuts) > 0 {
			s.announce(cuts)
			return Accusation{Suspects: cuts}
		}
	}
	r := &rounds{Search: s}
	if s.Failure.Replay != nil && s.Known == nil { // these settings make the rounds quick, but show only that one fault
		r.isolate(s.Failure.Replay)
	}
	unblamed := r.isolate(nil)
	if r.calledOff != nil {
		return Accusation{Suspects: r.found, Unblamed: "the search was called off: " + firstLine(r.calledOff.Error())}
	}
	// A kill says something of its rank only if the world is otherwise sound, or sound without the suspects.
	if s.Failure.FromOutside && r.hasRerun && (!r.failedAgain || unblamed == "") {
		r.add(r.causesThatWereKilled())
	}
	if r.found != nil {
		unblamed = ""
	}
	return Accusation{Suspects: r.found, Unblamed: unblamed, OthersPassed: r.othersPassed}
}

// isKnown reports whether a known suspect is of the same kind and has the same hosts.
func (s Search) isKnown(suspect report.Suspect) bool {
	return slices.ContainsFunc(s.Known, func(known report.Suspect) bool {
		return known.Kind == suspect.Kind && known.Host == suspect.Host && (known.Peer == nil || known.Peer.Host == suspect.Peer.Host)
	})
}

// hasKnownCause reports whether a rank that caused the failure is part of a known suspect, which is then likely to explain it.
func (s Search) hasKnownCause() bool {
	for rank := range s.Failure.Causes {
		if isCovered(s.Known, rank, s.Places[rank].Host) {
			return true
		}
	}
	return false
}

func isCovered(suspects []report.Suspect, rank int, host string) bool {
	return slices.ContainsFunc(suspects, func(suspect report.Suspect) bool { return suspect.Covers(rank, host) })
}

// announce gives the suspects their GPUs, and tells of them.
func (s Search) announce(suspects []report.Suspect) {
	for i := range suspects {
		suspect := &suspects[i]
		if suspect.Kind != report.BadHost {
			suspect.GPU = s.gpuOf(suspect.Rank)
		}
		if suspect.Peer != nil {
			suspect.Peer.GPU = s.gpuOf(suspect.Peer.Rank)
		}
	}
	if s.Found != nil && len(suspects) > 0 {
		s.Found(suspects)
	}
}

// gpuOf prefers what the rank itself has said to what was planned for it.
func (s Search) gpuOf(rank int) string {
	if s.Failure.Identities == nil {
		return s.Places[rank].GPU
	}
	return cmp.Or(s.Failure.Identities[rank].UUID, s.Places[rank].GPU)
}

// rounds is a search as it goes on.
type rounds struct {
	Search
	count       int
	hasRerun    bool
	failedAgain bool
	// othersPassed means that the latest round was of all ranks but the suspects, and passed.
	othersPassed bool
	calledOff    error
	found        []report.Suspect
}

// isolate adds the suspects that reruns with the changed settings show. It returns why some of the world still fails, if it does.
func (r *rounds) isolate(changed map[string]string) (unblamed string) {
	hosts := make([]string, len(r.Places))
	for rank, place := range r.Places {
		hosts[rank] = place.Host
	}
	r.calledOff = nil
	r.failedAgain = false
	r.othersPassed = false
	return blame.Job{
		Hosts:       hosts,
		Known:       slices.Concat(r.Known, r.found),
		CanRunAlone: r.CanRunAlone,
		Probe:       func(groups [][]int) []bool { return r.probe(groups, changed) },
		Passes:      func(group []int) (passed, ok bool) { return r.tryWithoutSuspects(group, changed) },
		Found:       r.add,
	}.IsolateAll().Unblamed
}

func (r *rounds) probe(groups [][]int, changed map[string]string) []bool {
	r.count++
	r.othersPassed = false
	return r.run(Round{Number: r.count, Groups: groups, Settings: changed})
}

func (r *rounds) tryWithoutSuspects(group []int, changed map[string]string) (passed, ok bool) {
	results := r.run(Round{
		Number:            r.count + 1,
		Groups:            [][]int{group},
		Settings:          changed,
		IsWithoutSuspects: true,
		IsGlance:          !r.failedAgain && r.hasKnownCause(),
	})
	r.othersPassed = slices.Contains(results, true)
	return r.othersPassed, results != nil
}

// run returns nil if the round says nothing of the ranks.
func (r *rounds) run(round Round) []bool {
	r.hasRerun = true
	passed, err := r.Rerun(round)
	if err != nil {
		if len(round.Groups[0]) > 1 { // many a spec does not run on one rank
			r.calledOff = err
		}
		return nil
	}
	if slices.Contains(passed, false) {
		r.failedAgain = true
	}
	return passed
}

func (r *rounds) add(suspects []report.Suspect) {
	suspects = slices.Clone(suspects)
	for i := range suspects {
		suspects[i].Evidence = slices.Concat([]string{"failed, and was singled out by reruns: " + r.Spec}, suspects[i].Evidence)
	}
	r.announce(suspects)
	r.found = append(r.found, suspects...)
}

// causesThatWereKilled is for ranks that were killed or frozen once, and that no other suspect covers.
func (r *rounds) causesThatWereKilled() []report.Suspect {
	var suspects []report.Suspect
	for _, rank := range slices.Sorted(maps.Keys(r.Failure.Causes)) {
		host := r.Places[rank].Host
		if isCovered(slices.Concat(r.Known, r.found), rank, host) {
			continue
		}
		evidence := []string{"it " + r.Failure.Causes[rank].Headline, "that did not happen again in any rerun"}
		suspects = append(suspects, report.Suspect{Kind: report.BadRank, Rank: rank, Host: host, Evidence: evidence})
	}
	return suspects
}
