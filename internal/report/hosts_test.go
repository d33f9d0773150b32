package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

// passedOn returns a run that has passed on n1, n2 and so on, with a rank on each of their two GPUs.
func passedOn(hosts int) *Report {
	r := &Report{Verdict: Pass, Hardware: true, Ledger: &Ledger{}, Worlds: []World{{Backend: "nccl", Ranks: 2 * hosts}}}
	for i := 1; i <= hosts; i++ {
		name := fmt.Sprint("n", i)
		r.Inventory.Hosts = append(r.Inventory.Hosts, Host{
			Name: name, Libraries: []Library{{Backend: "nccl"}},
			GPUs: []GPU{{Index: 0, UUID: name + "-a", Model: "H100"}, {Index: 1, UUID: name + "-b", Model: "H100"}},
		})
		r.Worlds[0].Hosts = append(r.Worlds[0].Hosts, Share{Host: name, Ranks: 2, GPUs: 2})
	}
	r.Add(Spec{Text: "broadcast is right", Backend: "nccl", Ranks: 2 * hosts, Outcome: verdict.Passed})
	return r
}

// event is something that befalls a run of passedOn.
type event func(*Report)

func ends(status verdict.Status) event {
	return func(r *Report) {
		r.ExitStatus = status
		r.Verdict = VerdictOf(status)
	}
}

func specEnds(spec Spec, marks ...Mark) event {
	return func(r *Report) {
		spec.Backend = "nccl"
		spec.Ranks = 2 * len(r.Inventory.Hosts)
		r.Add(spec, marks...)
		if spec.Failed() {
			ends(spec.Outcome.Status())(r)
		}
	}
}

func findsOutsideSpecs(status verdict.Status, message string, suspects ...Suspect) event {
	return func(r *Report) {
		r.Ledger.Findings = append(r.Ledger.Findings, Finding{ExitStatus: status, Message: message})
		r.Accuse(suspects...)
		ends(status)(r)
	}
}

func entryEnds(kind EntryKind, name string, state EntryState) event {
	return func(r *Report) {
		r.Ledger.Entries = append(r.Ledger.Entries, Entry{Ask: Ask{Kind: kind, Name: name}, State: state, Reason: "for a reason"})
		if r.Verdict == Pass {
			ends(verdict.NoRun)(r)
		}
	}
}

func isGoingOn(r *Report) { r.markPartial() }

func findsInARunningSpec(r *Report) {
	r.Ledger.Findings = append(r.Ledger.Findings, Finding{ExitStatus: verdict.Fail, Spec: wrong.Text, Outcome: wrong.Outcome, Message: wrong.Message})
}

func failsOnDefects(r *Report) { r.Settings = map[string]string{"fail-on-known-defects": "true"} }

func isOfAnEarlierRelease(r *Report) {
	r.Ledger = nil
	r.Worlds = nil
}

func accusing(suspects ...Suspect) Mark { return Mark{Suspects: suspects} }

func clearing(suspects ...Suspect) Mark { return Mark{Suspects: suspects, OthersPassed: true} }

var (
	wrong     = Spec{Text: "all-reduce is right", Outcome: verdict.Failed, Message: "wrong on 1 rank\n  rank 3: never written"}
	unhealthy = Spec{Text: "there are no ECC errors", Outcome: verdict.Unhealthy, Message: "there are 2"}
	slow      = Spec{Text: "no pair is slow", Area: "bandwidth", Outcome: verdict.TooSlow}
	defect    = Spec{Text: "avg is right", Outcome: verdict.Failed, Remarks: []Remark{{Kind: verdict.DefectRemark}}}

	badGPU    = Suspect{Kind: BadRank, Rank: 3, Host: "n2", GPU: "n2-b", Evidence: []string{"what it did", "and more"}}
	badLink   = Suspect{Kind: BadLink, Rank: 0, Host: "n1", Peer: &Peer{Rank: 2, Host: "n2"}, Evidence: []string{"it is cut"}}
	mockRail  = Suspect{Kind: BadRail, Name: "1", Hosts: []string{"mock0", "mock1"}}
	badSwitch = Suspect{Kind: BadSwitch, Name: "leaf1", Hosts: []string{"n1", "n2"}}
)

func TestEachHostsResult(t *testing.T) {
	var reasons []string
	for _, c := range []struct {
		name string
		// want has a letter for each host in the order of their names: pass, fail, or ? for not checked.
		want   string
		events []event
	}{
		{"a pass", "ppp", nil},
		{"a pass on a mock", "p", []event{func(r *Report) {
			r.Hardware = false
			r.Inventory.Hosts[0].GPUs[0].Model = "allcheck mock GPU"
		}}},
		{"a pass without GPUs", "p", []event{func(r *Report) { r.Hardware = false }}},
		{"an unsupported spec", "p", []event{specEnds(Spec{Outcome: verdict.Unsupported})}},
		{"a known defect", "p", []event{specEnds(Spec{Outcome: verdict.KnownDefect})}},
		{"a known failure with a suspect", "ppp", []event{specEnds(Spec{Outcome: verdict.KnownFailure}, accusing(badGPU))}},
		{"and a check that was not made", "???", []event{
			specEnds(Spec{Outcome: verdict.KnownFailure}, accusing(badGPU)), entryEnds(FloorEntry, "all-reduce=200", NotChecked),
		}},
		{"a host without a rank", "pp?", []event{func(r *Report) { r.Worlds[0].Hosts = r.Worlds[0].Hosts[:2] }}},
		{"a GPU without a rank", "?pp", []event{func(r *Report) { r.Worlds[0].Hosts[0].Ranks = 1 }}},
		{"a world with no spec checked", "p??", []event{func(r *Report) {
			r.Worlds = append(r.Worlds, World{Backend: "nccl", Ranks: 2, Hosts: r.Worlds[0].Hosts[:1]})
			r.Specs[0].Ranks = 2
		}, specEnds(Spec{Outcome: verdict.Unsupported})}},
		{"a floor that was never measured", "???", []event{entryEnds(FloorEntry, "all-reduce=200", NotChecked)}},
		{"a backend that cannot start", "?", []event{specEnds(Spec{Text: "gather is right", Outcome: verdict.Unavailable, Message: "out of descriptors"})}},

		{"a failure with no suspect", "???", []event{specEnds(wrong, Mark{Unblamed: "every pair fails"})}},
		{"a culprit, and no run without it", "?f?", []event{specEnds(wrong, accusing(badGPU))}},
		{"a culprit, and a pass without it", "pfp", []event{specEnds(wrong, clearing(badGPU)), entryEnds(BackendEntry, "nccl", NotMet)}},
		{"and then a failure that it does not explain", "?f?", []event{specEnds(wrong, clearing(badGPU)), specEnds(unhealthy)}},
		{"and then no time for the rest", "?f?", []event{specEnds(wrong, clearing(badGPU)), specEnds(Spec{Text: "copies", Outcome: verdict.NotRun})}},
		{"and a run that is abandoned", "?f?", []event{specEnds(wrong, clearing(badGPU)), func(r *Report) { r.Reason = "no time" }}},
		{"and a spec that the library declines", "pfp", []event{specEnds(wrong, clearing(badGPU)), specEnds(Spec{Outcome: verdict.NotRun, Declined: true})}},
		{"and a floor that was missed", "?f?", []event{specEnds(wrong, clearing(badGPU)), entryEnds(FloorEntry, "all-reduce=200", NotMet)}},
		{"a culprit that has ended a bench", "?f?", []event{specEnds(Spec{Text: "timing", Area: "bandwidth", Outcome: verdict.Failed}, clearing(badGPU))}},
		{"a slow GPU", "pfp", []event{specEnds(slow, Mark{TooSlow: true, Suspects: []Suspect{badGPU}})}},
		{"a slow GPU, and more that is slow", "?f?", []event{specEnds(slow, Mark{TooSlow: true, Suspects: []Suspect{badGPU}, Unblamed: "more"})}},
		{"a link, and a GPU at its end", "ffp", []event{specEnds(wrong, clearing(badLink, badGPU))}},
		{"a switch", "??p", []event{specEnds(slow, Mark{TooSlow: true, Suspects: []Suspect{badSwitch}})}},
		{"a lost host", "?f?", []event{findsOutsideSpecs(verdict.NoRun, "lost n2", Suspect{Kind: BadHost, Host: "n2", Evidence: []string{"lost n2"}})}},
		{"a missing host", "?f", []event{
			func(r *Report) { r.Inventory.Hosts[1] = Host{} },
			findsOutsideSpecs(verdict.NoRun, "n2 never came", Suspect{Kind: BadHost, Host: "n2"}),
		}},
		{"bad usage", "???", []event{findsOutsideSpecs(verdict.BadUsage, "bad settings\nsee the help", badGPU)}},

		{"one host with a wrong result", "f", []event{specEnds(wrong)}},
		{"one host that is too slow", "f", []event{specEnds(Spec{Text: "timing", Outcome: verdict.TooSlow, Message: "too slow:\n  at 1K\n  at 1M"})}},
		{"one host beside the mock's slow rail", "?", []event{specEnds(slow, Mark{TooSlow: true, Suspects: []Suspect{mockRail}})}},
		{"one host with an unhealthy GPU", "f", []event{specEnds(unhealthy)}},
		{"one host that is short of GPUs", "f", []event{findsOutsideSpecs(verdict.Unfit, "expect.gpus is 8")}},
		{"all hosts short of GPUs", "??", []event{findsOutsideSpecs(verdict.Unfit, "expect.gpus is 8")}},
		{"one host with a defect that fails the run", "?", []event{failsOnDefects, specEnds(defect)}},
		{"one host with a wrong result beside a defect", "f", []event{specEnds(defect)}},
		{"one host whose suite is wrong", "?", []event{func(r *Report) { r.Add(Spec{Text: "setting up", Outcome: verdict.Failed}) }, ends(verdict.Fail)}},

		{"a checkpoint", "???", []event{isGoingOn}},
		{"a checkpoint with a suspect", "?f?", []event{specEnds(wrong, clearing(badGPU)), isGoingOn}},
		{"a checkpoint of one host, in a failure", "f", []event{findsInARunningSpec, isGoingOn}},
		{"and that may be a defect", "?", []event{failsOnDefects, findsInARunningSpec, isGoingOn}},

		{"an earlier release's pass", "ppp", []event{isOfAnEarlierRelease}},
		{"and too few ranks for its GPUs", "???", []event{isOfAnEarlierRelease, func(r *Report) { r.Specs[0].Ranks = 5 }}},
		{"an earlier release's culprit", "?f?", []event{specEnds(wrong, accusing(badGPU)), isOfAnEarlierRelease}},
		{"an earlier release's short host", "f", []event{ends(verdict.Unfit), isOfAnEarlierRelease, func(r *Report) { r.Reason = "expect.gpus is 8" }}},
	} {
		r := passedOn(len(c.want))
		for _, befall := range c.events {
			befall(r)
		}
		results := r.HostResults()
		reasons = append(reasons, c.name)
		for _, host := range results {
			reasons = append(reasons, fmt.Sprintf("  %s: %s", host.Result, host.Reason))
		}
		slices.SortFunc(results, func(a, b HostResult) int { return strings.Compare(a.Name, b.Name) })
		var got strings.Builder
		for _, host := range results {
			got.WriteString(map[Result]string{HostPassed: "p", HostFailed: "f", HostNotChecked: "?"}[host.Result])
		}
		if got.String() != c.want {
			t.Errorf("%s: the results are %s, want %s", c.name, &got, c.want)
		}
	}
	golden.Failure(t, "host-reasons", strings.Join(slices.Compact(reasons), "\n"))
}

func TestWhateverElseHappensAHostIsNotPassedInDoubtOrDrainedWithoutEvidence(t *testing.T) {
	harmless := []event{specEnds(wrong, clearing(badGPU)), specEnds(slow, clearing(badSwitch)), specEnds(Spec{Outcome: verdict.Passed})}
	doubts := []event{
		specEnds(wrong), specEnds(unhealthy), specEnds(wrong, accusing(badGPU)), specEnds(Spec{Outcome: verdict.Unavailable}),
		entryEnds(AreaEntry, "health", NotChecked), findsOutsideSpecs(verdict.NoRun, "interrupted"), isGoingOn,
	}
	rapid.Check(t, func(t *rapid.T) {
		r := passedOn(3)
		for _, i := range rapid.SliceOf(rapid.IntRange(0, len(harmless)-1)).Draw(t, "harmless") {
			harmless[i](r)
		}
		g := NewWithT(t)
		g.Expect(HostsWith(HostPassed, r.HostResults())).To(ContainElement("n3"))
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(doubts)-1), 1, 4).Draw(t, "doubts") {
			doubts[i](r)
		}
		g.Expect(HostsWith(HostPassed, r.HostResults())).To(BeEmpty())
		g.Expect(r.withHosts().Drain).To(BeElementOf("", "n2"))
	})
}

func TestTheReportHasSerialNumbersAndTheHostsToDrainFirst(t *testing.T) {
	g := NewWithT(t)
	r := passedOn(4)
	r.Inventory.Hosts[3].Serial = "CH4"
	r.Inventory.Hosts[3].GPUs = []GPU{{Index: 1, UUID: "GPU-b"}, {Index: 0, UUID: "GPU-a", Serial: "165"}}
	r.Inventory.Hosts[3].NICs = []NIC{{Name: "mlx5_0", GUID: "a088:c203"}}
	specEnds(wrong, clearing(Suspect{Kind: BadHost, Host: "n4", Evidence: []string{"it is down"}}, Suspect{Kind: BadHost, Host: "n3"}))(r)
	back, err := Read(written(t, r))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(back.Drain).To(Equal("n[3-4]"))
	g.Expect(back.Hosts).To(HaveExactElements(
		HaveField("Name", "n3"),
		Equal(HostResult{Name: "n4", Result: HostFailed, Reason: "it is down", Serial: "CH4", GPUs: []string{"165", "GPU-b"}, NICs: []string{"a088:c203"}}),
		HaveField("Name", "n1"),
		HaveField("Name", "n2")))
	g.Expect(back.HostResults()).To(Equal(back.Hosts), "what is read back is judged alike")
}

func TestAReasonIsOneShortLineWithoutTheToken(t *testing.T) {
	t.Setenv(tokenVariable, "s3cret")
	g := NewWithT(t)
	g.Expect(oneLine(" a\n\x1b[31m\tb\u202e s3cret\n")).To(Equal("a [31m b [redacted]"))
	g.Expect(oneLine(strings.Repeat("é", maxReason-5) + "s3cret")).To(Equal(strings.Repeat("é", maxReason-5) + "[r..."))
}

func TestAProgramOnTheMockJudgesNoHost(t *testing.T) {
	r := passedOn(1)
	r.Program = &Program{}
	specEnds(wrong, accusing(badGPU))(r)
	NewWithT(t).Expect(r.HostResults()).To(BeEmpty())
}
