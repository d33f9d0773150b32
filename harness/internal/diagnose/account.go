package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/harness/internal/foreign"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// Account is one rank's part in a failure. Ranks with equal accounts share an entry in the message.
type Account struct {
	// Headline is one line that follows the rank's name, as in "was killed by SIGKILL".
	Headline string
	Detail   string
	// Reported means that the rank reported the failure itself, so that Detail starts with its own message.
	Reported bool
}

func (a Account) String() string { return strings.TrimSpace(a.Headline + "\n" + a.Detail) }

// degree is how much a rank is to blame. The ranks with the highest are the causes, and the rest their consequences.
type degree int

const (
	// blameless is a rank that did as it was told.
	blameless degree = iota
	// bystander is a rank that was stopped because another had failed.
	bystander
	// waiter is a rank that timed out or failed in a wait for others.
	waiter
	// stuck is a rank in a call that ignores the interrupt. It may still be blocked on a rank that never made that call.
	stuck
	// culpable is a rank that failed, crashed or hung outside any call.
	culpable
)

// accountsOf returns the accounts by degree, and then by rank. It is empty if all ranks are blameless.
func accountsOf(e Evidence) map[degree]map[int]Account {
	accounts := map[degree]map[int]Account{}
	add := func(d degree, rank int, a Account) {
		if accounts[d] == nil {
			accounts[d] = map[int]Account{}
		}
		accounts[d][rank] = a
	}
	awaited := awaitedRanks(e.Ranks)
	for rank, o := range e.Ranks {
		a, d := accountOf(rank, o, e.Outline, awaited)
		if d == blameless {
			continue
		}
		if o.Wrong != nil && o.Failure == nil {
			a.Detail = paragraphs("it had found a wrong result: "+o.Wrong.Message, a.Detail)
			d = culpable
		}
		add(d, rank, a)
	}
	if len(accounts) == 0 || accounts[culpable] != nil {
		return accounts
	}
	for rank, o := range e.Ranks {
		if o.Done != nil && !o.Interrupted && o.Failure == nil {
			add(bystander, rank, Account{Headline: "had finished, perhaps without a call that the others were waiting for"})
		}
	}
	return accounts
}

// awaitedRanks names those that a rank in the store can be waiting for: the ones that are not waiting there too.
func awaitedRanks(ranks []Observation) string {
	var awaited []int
	for rank, o := range ranks {
		if o.Snapshot == nil || !o.Snapshot.InStore {
			awaited = append(awaited, rank)
		}
	}
	if awaited == nil {
		return "a key that no rank set"
	}
	return ranklist.Format(awaited...)
}

func accountOf(rank int, o Observation, outline []string, awaited string) (Account, degree) {
	switch {
	case o.Failure != nil:
		return accountOfReported(rank, o, outline)
	case o.Exit != nil:
		return accountOfExit(o), culpable
	case !o.Interrupted:
		return Account{}, blameless
	case o.Snapshot != nil && o.Stall != nil:
		return accountOfStalled(o, awaited)
	case o.Snapshot != nil:
		return Account{Headline: whatWasStopped(o.Snapshot, awaited)}, bystander
	case o.Done != nil: // it finished as the interrupt was on its way
		return Account{}, blameless
	case o.Stall != nil:
		headline := fmt.Sprintf("made no progress for %s, and no answer: the process is stopped or starved", o.Stall.Limit)
		return Account{Headline: headline, Detail: lastOutput(o.Output)}, culpable
	default:
		return Account{Headline: "stopped"}, bystander
	}
}

func accountOfReported(rank int, o Observation, outline []string) (Account, degree) {
	if o.Failure.Outline != nil {
		return Account{
			Headline: "built a different spec tree from the driver's",
			Detail:   treeDifference(outline, o.Failure.Outline),
		}, culpable
	}
	where := at(o.Failure.Site) + inStep(o.Failure.Step)
	// The entry is headed by the rank's name, which within the message would only keep like failures apart.
	message := strings.ReplaceAll(o.Failure.Message, ranklist.Format(rank)+": ", "")
	if o.Failure.Remote {
		return Account{Headline: "then failed" + where, Detail: message, Reported: true}, waiter
	}
	return Account{Headline: "failed" + where, Detail: paragraphs(message, libraryLog(o)), Reported: true}, culpable
}

const cleanupAdvice = "Ginkgo's DeferCleanup, and GinkgoT's Cleanup and TempDir, cannot be called in a rank's body, " +
	"because specs run only in the driver: use r.Cleanup"

func accountOfExit(o Observation) Account {
	if site, refused := foreign.RefusedCleanup(o.Output); refused {
		return Account{Headline: "failed" + at(site), Detail: cleanupAdvice}
	}
	account := Account{Headline: o.Exit.String(), Detail: lastOutput(o.Output)}
	if o.Exit.OutOfMemory {
		account.Detail = paragraphs(account.Detail, proc.MemoryCure)
	} else if shortage := shortageIn(o.Output); shortage != nil {
		account.Detail = paragraphs(account.Detail, shortage.Advice(proc.OwnLimits()))
	}
	return account
}

// shortageIn returns what Go's runtime has ended a rank for lack of, or nil.
func shortageIn(output string) *proc.Shortage {
	shortage, _ := proc.ShortageIn(foreign.RuntimeComplaints(output))
	return shortage
}

func whatWasStopped(s *protocol.Snapshot, awaited string) string {
	switch {
	case s.InStore:
		return "stopped while waiting for " + awaited + at(s.StoreSite)
	case s.InsideCall:
		return "stopped while waiting in " + s.LastCall
	default:
		return "stopped while still running" + inStep(s.Step)
	}
}

func accountOfStalled(o Observation, awaited string) (Account, degree) {
	s := o.Snapshot
	step := inStep(s.Step)
	stack := "stack:\n" + s.Stack
	switch {
	case !s.InsideCall:
		return Account{
			Headline: fmt.Sprintf("made no progress for %s%s", o.Stall, step),
			Detail:   paragraphs("last call: "+cmp.Or(s.LastCall, "none"), stack),
		}, culpable
	case o.Done == nil:
		return Account{
			Headline: fmt.Sprintf("stuck%s: the library has not returned for %s from %s", step, o.Stall, s.LastCall),
			Detail:   paragraphs(stack, lastOutput(o.Output)),
		}, stuck
	case s.InStore:
		return Account{
			Headline: fmt.Sprintf("waited %s%s for %s%s", o.Stall, step, awaited, at(s.StoreSite)),
			Detail:   paragraphs(o.Done.DeviceError, stack),
		}, waiter
	default:
		return Account{
			Headline: fmt.Sprintf("waited %s%s in %s", o.Stall, step, s.LastCall),
			Detail:   paragraphs(o.Done.DeviceError, stack, libraryLog(o)),
		}, waiter
	}
}

// libraryLog is the rank's last output, where that may explain an error from the device.
func libraryLog(o Observation) string {
	if !o.hasDeviceError() {
		return ""
	}
	return lastOutput(o.Output)
}

func treeDifference(driver, rank []string) string {
	first := 0
	for first < len(driver) && first < len(rank) && driver[first] == rank[first] {
		first++
	}
	differingNode := func(outline []string) string {
		if first < len(outline) {
			return outline[first]
		}
		return "nothing more"
	}
	return paragraphs(
		"the driver has "+differingNode(driver),
		"the rank has "+differingNode(rank),
		"Every process must declare the same specs in the same order: do not build them from a map, the time or random numbers.",
	)
}

func at(site string) string {
	if site == "" {
		return ""
	}
	return " at " + site
}

func inStep(step string) string {
	if step == "" {
		return ""
	}
	return fmt.Sprintf(" in step %q", step)
}

// paragraphs puts each text that is not blank on lines of its own.
func paragraphs(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n")
}
