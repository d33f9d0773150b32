package fault

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
	"github.com/allcheck/allcheck/mock/internal/faults"
)

// trial is a run of the specs with one fault. The zero trial has none.
type trial struct {
	faults.Fault
	// text is the fault with its parameters.
	text string
	// culprits are the ranks that the run must name, in order.
	culprits []int
	// world is where a fault of the fabric is tried. Its one culprit is the lowest rank of its part.
	world fabricWorld
	// isUnasked means that the trial is one of the whole catalogue's.
	isUnasked bool
}

// trialsOf returns a trial for each text of a fault, or for the whole catalogue if there are none.
func trialsOf(texts []string) ([]trial, error) {
	isUnasked := len(texts) == 0
	if isUnasked {
		for _, fault := range faults.Catalogue {
			texts = append(texts, fault.Name)
		}
	}
	var trials []trial
	for _, text := range texts {
		if text == "" {
			return nil, withKnownFaults(faults.ErrUnknown)
		}
		text = withTrialParameters(text)
		choice, err := faults.Parse(text)
		if err != nil {
			return nil, withKnownFaults(err)
		}
		if choice.Fault().IsOutage() {
			return nil, refuseOutage(choice.Fault())
		}
		t := trial{Fault: choice.Fault(), text: text, culprits: slices.Sorted(slices.Values(choice.Culprits())), isUnasked: isUnasked}
		if t.Part != "" {
			t.world = fabricWorlds[t.Part]
			placed := faults.Mix{choice}.In(t.world.Fabric)
			if err := placed.CheckFabric(t.world.ranks); err != nil {
				return nil, err
			}
			t.culprits = []int{placed[0].FirstRank(t.world.ranks)}
		}
		trials = append(trials, t)
	}
	return trials, nil
}

// withTrialParameters completes the bare name of a fault, and returns any other text unchanged.
func withTrialParameters(text string) string {
	fault := faults.Find(text)
	if fault == nil {
		return text
	}
	parameters := awayFromRankZero(fault)
	if fault.TrialParameters != "" {
		parameters = append(parameters, fault.TrialParameters)
	}
	if parameters == nil {
		return text
	}
	return text + ":" + strings.Join(parameters, ",")
}

// awayFromRankZero returns parameters that give a fault other culprits than rank 0, which might be named by accident.
func awayFromRankZero(fault *faults.Fault) []string {
	switch {
	case fault.Part != "":
		return []string{string(fault.Part) + "=1"}
	case fault.Scope == faults.OnOneRank:
		return []string{"rank=2"}
	case fault.Scope == faults.OnOneLink:
		return []string{"rank=1", "peer=3"}
	default:
		return nil
	}
}

// outcome is what a trial came to. Its texts are cells of the table.
type outcome struct {
	caughtBy, suspects string
	// isRight means that the run failed as it should, and named exactly the culprits.
	isRight bool
}

func (t trial) judge(written *report.Report) outcome {
	named := suspectedRanks(written)
	suspects, wanted := describeRanks(named), describeRanks(t.culprits)
	isRight := slices.Equal(named, t.culprits)
	if t.Part != "" {
		suspects = describeParts(written.Suspects)
		wanted = fmt.Sprintf("the %s of %s", t.Part, wanted)
		isRight = isRight && string(written.Suspects[0].Kind) == string(t.Part)
	}
	wantedStatus := verdict.Fail
	if t.Needs == faults.Timing || t.Needs == faults.SlowInBurn {
		wantedStatus = verdict.Unfit
	}
	switch {
	case written.ExitStatus != wantedStatus:
		return outcome{caughtBy: fmt.Sprintf("**MISSED**: exit status %d, want %d", written.ExitStatus, wantedStatus), suspects: suspects}
	case !isRight:
		return outcome{caughtBy: firstFailure(written), suspects: fmt.Sprintf("**WRONG**: %s, want %s", suspects, wanted)}
	default:
		return outcome{caughtBy: firstFailure(written), suspects: suspects, isRight: true}
	}
}

// withReplay returns the outcome unchanged if the first failure's replay command fails the same spec in the same way.
func (o outcome) withReplay(written *report.Report, replay func(command string) (*report.Report, error)) (outcome, error) {
	i := slices.IndexFunc(written.Specs, report.Spec.Failed)
	if i >= 0 && written.Specs[i].Replay != "" {
		first := written.Specs[i]
		again, err := replay(first.Replay)
		if err != nil {
			return o, err
		}
		isAlike := func(spec report.Spec) bool { return spec.Text == first.Text && spec.Outcome == first.Outcome }
		if again.ExitStatus == written.ExitStatus && slices.ContainsFunc(again.Specs, isAlike) {
			return o, nil
		}
	}
	o.caughtBy += ", **but its replay command does not fail so**"
	o.isRight = false
	return o, nil
}

// suspectedRanks returns the suspects' ranks in order, with both ends of a link.
func suspectedRanks(written *report.Report) []int {
	var ranks []int
	for _, suspect := range written.Suspects {
		ranks = append(ranks, suspect.Rank)
		if suspect.Peer != nil {
			ranks = append(ranks, suspect.Peer.Rank)
		}
	}
	slices.Sort(ranks)
	return ranks
}

func describeRanks(ranks []int) string {
	if len(ranks) == 0 {
		return "none"
	}
	return ranklist.Format(ranks...)
}

// firstFailure names the first spec that failed, or else gives the report's own reason.
func firstFailure(written *report.Report) string {
	i := slices.IndexFunc(written.Specs, report.Spec.Failed)
	if i < 0 {
		return written.Reason
	}
	// To keep the table narrow, it leaves out the world, which comes before the area.
	spec := written.Specs[i]
	area := spec.Area + ": "
	if _, rest, found := strings.Cut(spec.Text, area); found {
		return area + rest
	}
	return spec.Text
}
