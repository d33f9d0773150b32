package burn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/rdma"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// mostAccounts is how many a failure lists for one sort of fault, and a suspect for one lead.
const mostAccounts = 4

// Judgement is what a burn has found so far.
type Judgement struct {
	// Outcome is the gravest: a wrong result, then an unhealthy port, then a slow rank. Message describes all, and is "" if nothing has failed.
	Outcome verdict.Outcome
	Message string
	// Suspects are those that the evidence singles out. A later round may show that one of them was only beside a culprit.
	Suspects []report.Suspect
	// Hosts are those to which a fault has been narrowed, though not yet to one rank. They are suspects if the burn ends so.
	Hosts []report.Suspect
	// Unblamed says why some fault has no suspect.
	Unblamed string
}

// symptom is one sort of fault, and the words for it.
type symptom struct {
	outcome verdict.Outcome
	// name is a noun. charge is a suspect's first line of evidence, and so the reason for which its host is drained.
	name, charge, advice string
}

var (
	wrongResults = symptom{
		outcome: verdict.Failed,
		name:    "wrong results",
		charge:  "it caused wrong results in the burn-in",
		advice:  "Data is being corrupted silently. Run no job here until the cause has been replaced, and a new burn has passed",
	}
	portFaults = symptom{
		outcome: verdict.Unhealthy,
		charge:  "an RDMA port failed in the burn-in",
		advice:  rdma.Advice,
	}
	slowing = symptom{
		outcome: verdict.TooSlow,
		name:    "slowing",
		charge:  "it slowed in the burn-in, more than its peers did",
		advice:  "Hold the temperatures and clocks in report.html against the bandwidth, and check the cooling and the power supply",
	}
	throttling = symptom{
		outcome: verdict.TooSlow,
		name:    "throttling",
		charge:  "its GPU was throttled in the burn-in",
		advice:  "Check the cooling and the power supply",
	}
)

// Judge returns what the rounds so far amount to.
func (b *Burn) Judge() Judgement {
	j := Judgement{Outcome: verdict.Passed}
	if len(b.wrong) > 0 {
		b.judge(&j, wrongResults, b.wrong, fmt.Sprintf("wrong under load: %s of %s results, want none", commas(b.wrongResults), commas(b.results)))
	}
	if faulty := b.faultyPorts(); faulty != nil {
		var accounts []string
		for _, host := range faulty {
			accounts = append(accounts, host.fault)
			j.Suspects = append(j.Suspects, b.hostOf(host.rank, []string{portFaults.charge + ": " + host.fault}))
		}
		j.fail(portFaults, "an RDMA port failed under load", accounts)
	}
	if len(b.slow) > 0 {
		b.judge(&j, slowing, b.slow, "some ranks slowed under load, more than their peers did")
	}
	if len(b.throttled) > 0 {
		b.judge(&j, throttling, b.throttled, fmt.Sprintf("throttled under load: %d of %s, want none", len(b.throttled), ranklist.Count(len(b.ranks))))
	}
	return j
}

// judge adds the failure that the evidence shows, and whom it singles out.
func (b *Burn) judge(j *Judgement, s symptom, e evidence, heading string) {
	var culprits []int
	for _, suspect := range b.accuse(j, s, e) {
		j.Suspects = append(j.Suspects, suspect)
		culprits = append(culprits, suspect.Rank)
	}
	if culprits != nil {
		heading += ". The evidence points to " + ranklist.Format(culprits...)
	}
	j.fail(s, heading, e.accountsOf(e.inOrder()))
}

// fail adds a paragraph to the message. The first outcome is kept.
func (j *Judgement) fail(s symptom, heading string, accounts []string) {
	if j.Message == "" {
		j.Outcome = s.outcome
	} else {
		j.Message += "\n"
	}
	j.Message += strings.Join(slices.Concat([]string{heading}, firstFew(accounts), []string{s.advice}), "\n  ")
}

func firstFew(accounts []string) []string {
	if len(accounts) <= mostAccounts {
		return accounts
	}
	return append(accounts[:mostAccounts:mostAccounts], fmt.Sprintf("and %d more", len(accounts)-mostAccounts))
}

// accuse returns the ranks that the evidence singles out. What it cannot narrow to a rank it adds to the judgement's Hosts, or else to its Unblamed.
func (b *Burn) accuse(j *Judgement, s symptom, e evidence) []report.Suspect {
	var suspects []report.Suspect
	for _, l := range e.leads(len(b.ranks)) {
		lines := append([]string{s.charge}, e.accountsOf(l.groups[:min(len(l.groups), mostAccounts)])...)
		switch {
		case l.hasCulprit():
			if len(l.groups) > 1 {
				lines = append(lines, "it is the one rank that those groups have in common")
			}
			suspects = append(suspects, b.rankOf(l.common[0], lines))
		case b.areOneHostOfSeveral(l.common):
			j.Hosts = append(j.Hosts, b.hostOf(l.common[0], lines))
		case len(l.common) > 0:
			const format = "any one of %s, or a link among them, would explain the %s. A longer burn may tell which"
			j.Unblamed = cmp.Or(j.Unblamed, fmt.Sprintf(format, ranklist.Format(l.common...), s.name))
		default:
			j.Unblamed = cmp.Or(j.Unblamed, fmt.Sprintf("the groups with %s have no rank in common, so no single rank is the cause", s.name))
		}
	}
	if len(suspects) > 1 && 2*len(suspects) > len(b.ranks) {
		j.Unblamed = fmt.Sprintf("the %s showed on %d of %d ranks, so look for what they have in common", s.name, len(suspects), len(b.ranks))
		return nil
	}
	return suspects
}

func (b *Burn) areOneHostOfSeveral(ranks []int) bool {
	if len(ranks) == 0 {
		return false
	}
	host := b.ranks[ranks[0]].Host
	return b.hasSeveralHosts && !slices.ContainsFunc(ranks, func(rank int) bool { return b.ranks[rank].Host != host })
}

func (b *Burn) rankOf(rank int, accounts []string) report.Suspect {
	return report.Suspect{Kind: report.BadRank, Rank: rank, Host: b.ranks[rank].Host, GPU: b.ranks[rank].GPU, Evidence: accounts}
}

func (b *Burn) hostOf(rank int, accounts []string) report.Suspect {
	host := b.ranks[rank].Host
	return report.Suspect{Kind: report.BadHost, Rank: b.firstRanks[host], Host: host, Evidence: accounts}
}

// Remarks returns what the burn could not check, and what was odd though it fails nothing.
func (b *Burn) Remarks() []verdict.Remark {
	if b.results == 0 { // the burn's entry in the ledger says all
		return nil
	}
	var remarks []verdict.Remark
	add := func(kind verdict.RemarkKind, text string) {
		if text != "" {
			remarks = append(remarks, verdict.Remark{Kind: kind, Text: text})
		}
	}
	var unread []string
	for _, s := range b.sensors {
		if s.last.count < len(b.ranks) {
			unread = append(unread, s.name)
		}
	}
	if unread != nil {
		add(verdict.NotChecked, "the burn has no reading, on some or all ranks, of: "+strings.Join(unread, ", "))
	}
	add(verdict.NotChecked, b.portsFailure)
	switch {
	case len(b.ranks) == 1:
		add(verdict.NotChecked, "one rank has no peers, so only its sensors can show that it slows too much")
	case b.timedRounds < roundsForGradualSlowing && len(b.slow) == 0:
		add(verdict.NotChecked, fmt.Sprintf("the burn was too short to show a rank that slows: it timed %d rounds, and that takes %d", b.timedRounds, roundsForGradualSlowing))
	}
	add(verdict.Finding, b.evenSlowing())
	return remarks
}
