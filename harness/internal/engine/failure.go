package engine

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Failure is what went wrong on a world's ranks during one command.
type Failure struct {
	// Causes holds the message of each rank that failed of itself, and not merely because another did.
	Causes map[int]string
	// Identities is by rank, and nil if they are not known.
	Identities []Identity
	// Unavailable means that the backend cannot run here.
	Unavailable bool
	// Asserted means that every cause is a failed assertion, with no crash, hang or error from a device.
	Asserted bool
	// Replay holds the settings, if any, with which a rank says that the failure shows sooner.
	Replay map[string]string
	// Struck means that the only cause is a rank that was killed or frozen from outside, which no spec does by accident.
	Struck bool
	// Choices is what the library had logged on the ranks that could still say.
	Choices verdict.Choices
	text    string
	origin  *origin
}

func (f *Failure) Error() string { return f.text }

// GomegaString keeps a matcher's message from showing the text twice.
func (f *Failure) GomegaString() string { return "" }

// account is one rank's part in a failure.
type account struct {
	headline, detail string
}

func (a account) String() string { return strings.TrimSpace(a.headline + "\n" + a.detail) }

// blame orders accounts: those with the most are the causes, and the rest their consequences.
type blame int

const (
	blameNone blame = iota
	blameBystander
	blameWaiting
	// blameStuck is less than blameOwn, since a call that blocks may be waiting for a rank that never made it.
	blameStuck
	blameOwn
)

// failure returns nil if every rank did as it was told.
func (w *watch) failure(what string, identities []Identity, outline []string) *Failure {
	accounts := map[blame]map[int]account{}
	f := &Failure{Causes: map[int]string{}, Identities: identities, Asserted: true}
	for rank := range w.ranks {
		s := &w.ranks[rank]
		a, b := w.account(rank, outline)
		if b == blameNone {
			continue
		}
		if accounts[b] == nil {
			accounts[b] = map[int]account{}
		}
		accounts[b][rank] = a
		f.Asserted = f.Asserted && (b == blameBystander || s.fault != nil && !s.fault.Panic && !s.hasDeviceError())
		if s.fault != nil && f.Replay == nil {
			f.Replay = s.fault.Replay
		}
		f.Unavailable = f.Unavailable || s.fault != nil && s.fault.Unavailable
	}
	if len(accounts) == 0 {
		return nil
	}
	if accounts[blameOwn] == nil {
		w.addFinished(accounts)
	}
	var text strings.Builder
	for i, b := range slices.Backward(slices.Sorted(maps.Keys(accounts))) {
		if i == len(accounts)-1 {
			for rank, a := range accounts[b] {
				f.Causes[rank] = a.String()
				f.Struck = len(accounts[b]) == 1 && w.ranks[rank].wasStruck()
			}
			fmt.Fprintf(&text, "%s: failed on %s", what, ranklist.Count(len(f.Causes)))
		}
		writeFolded(&text, accounts[b], identities)
	}
	f.text = text.String()
	return f
}

// addFinished lists the ranks that had ended their bodies, since they may be what the others were waiting for.
func (w *watch) addFinished(accounts map[blame]map[int]account) {
	for rank, s := range w.ranks {
		if s.done != nil && !s.interrupted && s.fault == nil {
			if accounts[blameBystander] == nil {
				accounts[blameBystander] = map[int]account{}
			}
			accounts[blameBystander][rank] = account{headline: "had finished, perhaps without a call that the others were waiting for"}
		}
	}
}

func (w *watch) account(rank int, outline []string) (account, blame) {
	switch s := &w.ranks[rank]; {
	case s.exit != nil && s.fault == nil:
		if advice := ginkgoAdvice(s.output); advice != "" {
			return account{advice, sourceLine.FindString(s.output)}, blameOwn
		}
		return account{s.exit.String(), lastOutput(s.output)}, blameOwn
	case s.fault != nil && s.fault.Outline != nil:
		return account{"built a different spec tree from the driver's", treeDifference(outline, s.fault.Outline)}, blameOwn
	case s.fault != nil && s.fault.Remote:
		return account{"then failed" + where(s.fault.Site, s.fault.Step), plain(s.fault.Message, rank)}, blameWaiting
	case s.fault != nil:
		return account{"failed" + where(s.fault.Site, s.fault.Step), strings.TrimSpace(plain(s.fault.Message, rank)) + "\n" + s.libraryLog()}, blameOwn
	case !s.interrupted || s.snapshot == nil && s.done != nil:
		return account{}, blameNone
	case s.snapshot == nil && s.stalled:
		return account{fmt.Sprintf("made no progress for %s, and no answer: the process is stopped or starved", s.limit), lastOutput(s.output)}, blameOwn
	case s.snapshot == nil:
		return account{headline: "stopped"}, blameBystander
	default:
		return w.accountOfInterrupted(s)
	}
}

func (w *watch) accountOfInterrupted(s *rankState) (account, blame) {
	lastCall, step := s.snapshot.LastCall, where("", s.snapshot.Step)
	if lastCall == "" {
		lastCall = "none"
	}
	stack := "stack:\n" + s.snapshot.Stack
	limit := s.limit.String()
	if s.limit != w.limits.Timeout {
		limit += " (the init-timeout)"
	} else if s.heldUp.After(s.lastProgress) {
		limit = "over " + limit
	}
	switch {
	case !s.stalled && s.snapshot.InsideCall:
		return account{headline: "stopped while waiting in " + lastCall}, blameBystander
	case !s.stalled:
		return account{headline: "stopped while still running" + step}, blameBystander
	case !s.snapshot.InsideCall:
		return account{fmt.Sprintf("made no progress for %s%s", limit, step), "last call: " + lastCall + "\n" + stack}, blameOwn
	case s.done == nil:
		return account{fmt.Sprintf("stuck%s: the library has not returned for %s from %s", step, limit, lastCall), stack + "\n" + lastOutput(s.output)}, blameStuck
	default:
		return account{fmt.Sprintf("waited %s%s in %s", limit, step, lastCall), s.done.DeviceError + "\n" + stack + "\n" + s.libraryLog()}, blameWaiting
	}
}

func (s *rankState) wasStruck() bool {
	if s.exit != nil {
		return s.fault == nil && (s.exit.Signal == syscall.SIGKILL || s.exit.Signal == syscall.SIGBUS)
	}
	return s.stalled && s.snapshot == nil && s.done == nil && s.fault == nil
}

func (s *rankState) hasDeviceError() bool { return s.done != nil && s.done.DeviceError != "" }

// libraryLog is the output, where that may explain an error from the device.
func (s *rankState) libraryLog() string {
	if !s.hasDeviceError() {
		return ""
	}
	return lastOutput(s.output)
}

func where(site, step string) string {
	text := ""
	if site != "" {
		text = " at " + site
	}
	if step != "" {
		text += fmt.Sprintf(" in step %q", step)
	}
	return text
}

var (
	address    = regexp.MustCompile(` \| 0x[0-9a-f]+>`)
	sourceLine = regexp.MustCompile(`[^\s/]+\.go:\d+`)
	stepLine   = regexp.MustCompile(`(?m)^` + stepPrefix + `.*\n`)
	crashStart = regexp.MustCompile(`(?m)^(panic: |fatal error: |SIG[A-Z]+: |WARNING: DATA RACE|Fatal Python error: )`)
)

// plain removes what would keep like failures apart: the addresses that Gomega prints, and the rank's own name.
func plain(message string, rank int) string {
	return strings.ReplaceAll(address.ReplaceAllString(message, ">"), fmt.Sprintf("rank %d: ", rank), "")
}

const (
	maxOutputLines = 20
	maxLineLength  = 400
)

// lastOutput shows the end of the output or, after a crash, the start of that, since its end is other threads.
func lastOutput(output string) string {
	if output = strings.TrimSpace(stepLine.ReplaceAllString(output, "")); output == "" {
		return ""
	}
	lines := strings.Split(output, "\n")
	first := max(len(lines)-maxOutputLines, 0)
	if crash := crashStart.FindStringIndex(output); crash != nil {
		first = max(strings.Count(output[:crash[0]], "\n")-maxOutputLines/4, 0)
	}
	text := "last output:"
	for _, line := range lines[first:min(first+maxOutputLines, len(lines))] {
		text += "\n  | " + strings.ToValidUTF8(line[max(len(line)-maxLineLength, 0):], "?")
	}
	return text
}

// withoutDump cuts a Go crash short of the hundreds of lines that list every goroutine.
func withoutDump(output string) string {
	crash := crashStart.FindStringIndex(output)
	if crash == nil {
		return output
	}
	lines := strings.SplitAfter(output[crash[0]:], "\n")
	if len(lines) <= 3*maxOutputLines {
		return output
	}
	return output[:crash[0]] + strings.Join(lines[:3*maxOutputLines], "") + "...\n"
}

func treeDifference(driver, rank []string) string {
	i := 0
	for i < len(driver) && i < len(rank) && driver[i] == rank[i] {
		i++
	}
	node := func(outline []string) string {
		if i < len(outline) {
			return outline[i]
		}
		return "nothing more"
	}
	return fmt.Sprintf("the driver has %s\nthe rank has %s\n"+
		"Every process must declare the same specs in the same order: do not build them from a map, the time or random numbers.", node(driver), node(rank))
}

// maxVariants keeps the message short when every rank has its own.
const maxVariants = 4

func writeFolded(text *strings.Builder, accounts map[int]account, identities []Identity) {
	groups := ranklist.Fold(accounts)
	for i, group := range groups {
		if i == maxVariants && len(groups) > maxVariants+1 {
			writeHeadlines(text, groups[i:])
			return
		}
		who := ranklist.Format(group.Ranks...)
		if len(group.Ranks) == 1 && identities != nil {
			who += " (" + identities[group.Ranks[0]].place() + ")"
		}
		fmt.Fprintf(text, "\n  %s: %s", who, group.Value.headline)
		if detail := strings.TrimSpace(group.Value.detail); detail != "" {
			fmt.Fprintf(text, "\n    %s", strings.ReplaceAll(detail, "\n", "\n    "))
		}
	}
}

func writeHeadlines(text *strings.Builder, groups []ranklist.Group[account]) {
	headlines := map[int]string{}
	for _, group := range groups {
		for _, rank := range group.Ranks {
			headlines[rank] = group.Value.headline + ", with other details"
		}
	}
	text.WriteString("\n" + ranklist.Table(headlines))
}

func (i Identity) place() string {
	if i.UUID == "" {
		return i.Host
	}
	return i.Host + ", " + i.UUID
}
