package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

func (t *tally) addChanges(changes []change, place spot) {
	isRetired := retiredSpecs(changes, place.run)
	for _, c := range changes {
		t.changes.at(c).add(place)
		switch {
		case !c.kind.isRelease() || !t.comparison.options.SameVersions:
		case c.from == "": // the reference has none to be held to, as if its release recorded none
		case c.to == "":
			t.comparison.find(notChecked(fmt.Sprintf("the %s is not recorded, unlike in %s", c.name, t.reference)), place)
		default:
			t.comparison.find(unfit(fmt.Sprintf("the %s differs from that of %s", c.name, t.reference)), place)
		}
		if lost := c.checkLost(); lost != "" && place.run.status == verdict.Pass && !isRetired(c) {
			t.comparison.find(notChecked(fmt.Sprintf("%s, unlike in %s", lost, t.reference)), place)
		}
	}
}

// retiredSpecs returns a test for a spec that a run lacks only because its release of allcheck has none of that text.
// That is so if the release differs, no setting does, and the run has other specs of the same world and area.
func retiredSpecs(changes []change, r *run) func(change) bool {
	differs := func(kind Kind) bool {
		return slices.ContainsFunc(changes, func(c change) bool { return c.kind == kind })
	}
	hasFamily := map[family]bool{}
	if differs(ToolKind) && !differs(SettingKind) {
		for _, f := range r.facts {
			hasFamily[f.Value().family] = true
		}
	}
	return func(c change) bool { return c.kind == SpecKind && c.to == "" && hasFamily[c.family] }
}

// checkLost says what is no longer checked after this change, or is "".
func (c change) checkLost() string {
	wasChecked := func(outcome string) bool { return verdict.Spec{Outcome: verdict.Outcome(outcome)}.CheckedSomething() }
	switch {
	case c.kind == SpecKind && wasChecked(c.from) && !wasChecked(c.to) && c.to != string(verdict.KnownFailure):
		return "some specs were not checked"
	case c.kind == HostKind && c.from == string(report.HostPassed) && c.to != string(report.HostFailed):
		return "some hosts were not checked"
	case c.kind == ProgramKind && c.to == "":
		return "no program was run"
	case c.subject == realGPUs && c.to == "":
		return "no real GPU was tested"
	default:
		return ""
	}
}

// foldedChanges makes one change of the specs that changed alike. Within a kind, those on the most hosts come first.
func (t *tally) foldedChanges() []Change {
	type likeness struct {
		change
		hosts, reports string
	}
	var folded folding[likeness, Change]
	for c, places := range t.changes.all() {
		where := places.where()
		like := likeness{change: c, hosts: where.Hosts, reports: strings.Join(where.Reports, "\n")}
		if c.kind == SpecKind {
			like.subject = subject{kind: SpecKind}
		}
		alike := folded.at(like)
		*alike = Change{Kind: c.kind, Names: append(alike.Names, c.name), From: c.from, To: c.to, Where: where}
	}
	var changes []Change
	for _, c := range folded.all() {
		changes = append(changes, *c)
	}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(
			cmp.Compare(slices.Index(allKinds, a.Kind), slices.Index(allKinds, b.Kind)),
			cmp.Compare(b.gravity(), a.gravity()),
			cmp.Compare(b.HostCount, a.HostCount))
	})
	return changes
}

// gravity is 1 for specs that have come to fail, which no other change of specs must crowd out, and otherwise 0.
func (c Change) gravity() int {
	if c.Kind == SpecKind && c.To != "" && verdict.Outcome(c.To).Status() != verdict.Pass {
		return 1
	}
	return 0
}
