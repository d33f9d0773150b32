package standin

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/nccltests"
)

// job is what every body is told of the command.
type job struct {
	Ranks, PerTask int
	// Split is zero unless it makes several groups.
	Split          nccltests.Split
	Method         nccltests.Method
	MeasuresMemory bool
}

// groupOf returns the communicator that the rank's calls are on, and the color of that.
// It is the rank's own unless the job is split, or must see what a communicator takes. A rerun on some of the ranks is not split.
func (j job) groupOf(r *harness.Rank) (comm ccl.Comm, color int) {
	if r.Size() != j.Ranks || j.Split == (nccltests.Split{}) && !j.MeasuresMemory {
		return r.Comm(), 0
	}
	color = j.Split.ColorOf(r.ID() / j.PerTask)
	place, size := j.Split.PlaceOf(r.ID(), j.Ranks, j.PerTask)
	comm, err := r.KeptComm(fmt.Sprint("nccl-tests/", color), place, size)
	must(r, err)
	return comm, color
}

// must fails the body for an error.
func must(r *harness.Rank, err error) {
	if err != nil {
		r.Fail(err.Error())
	}
}

// cardOf returns the zero card for a device that has none.
func cardOf(r *harness.Rank) ccl.Card {
	read := r.Device().Extras().Card
	if read == nil {
		return ccl.Card{}
	}
	card, err := read()
	must(r, err)
	return card
}

// question is the input of [survey].
type question struct {
	Job    job
	Series []nccltests.Case
}

// rankFacts is what a rank says of itself before any call.
type rankFacts struct {
	Backend, Library string
	Device           nccltests.Device
	// Card is as it is once the rank has its communicator, which has taken CommMemory.
	Card       ccl.Card
	CommMemory int
	// Lacks names the capabilities, of those that the command might need, that some rank does not declare.
	Lacks []string
}

// survey is the body that forms the communicators, and describes the ranks.
func survey(r *harness.Rank, asked question) rankFacts {
	freeBefore := cardOf(r).FreeMemory
	asked.Job.groupOf(r)
	card := cardOf(r)
	info := r.Device().Info()
	host, _, _ := strings.Cut(r.Seat().Host, ".")
	slot, _, _ := strings.Cut(card.PCIAddress, ".")
	facts := rankFacts{
		Backend:    r.Seat().Backend,
		Library:    info.Library,
		Card:       card,
		CommMemory: freeBefore - card.FreeMemory,
		Device: nccltests.Device{
			Rank: r.ID(), PID: os.Getpid(), Host: host, Ordinal: int(info.Location), PCI: cmp.Or(slot, "0000:00:00"), Model: info.Name,
		},
	}
	var needs []ccl.Capability
	for _, need := range needsOf(asked.Job.Method) {
		needs = append(needs, need.capability)
	}
	for _, one := range asked.Series {
		needs = append(needs, one.Needs()...)
	}
	for _, need := range needs {
		if !r.Supports(need) {
			facts.Lacks = append(facts.Lacks, need.String())
		}
	}
	return facts
}

// need is a capability that a flag calls for.
type need struct {
	flag       string
	capability ccl.Capability
}

func needsOf(m nccltests.Method) []need {
	needs := []need{{"timing", ccl.Barrier}}
	add := func(isNeeded bool, flag string, capability ccl.Capability) {
		if isNeeded {
			needs = append(needs, need{flag: flag, capability: capability})
		}
	}
	add(m.GraphLaunches > 0, "-G", ccl.GraphCapture)
	add(m.Registration == nccltests.LocalRegistration, "-R 1", ccl.RegisteredBuffers)
	add(m.Registration == nccltests.SymmetricRegistration, "-R 2", ccl.SymmetricWindows)
	add(m.TimesEach, "-I", ccl.StreamEvents)
	add(m.OnDefaultStream, "-y", ccl.ThreadsAndDefaultStreams)
	return needs
}

// ctaPolicyVersions has the first release of NCCL that knows each value of -x.
var ctaPolicyVersions = []int{22700, 22700, 22800}

// choose returns the command's series that the ranks can run, in groups of so many or more.
// It returns a [*nccltests.Refusal] if that is none, or if they cannot honour a flag.
func (f rankFacts) choose(c *nccltests.Command, ranks int) ([]nccltests.Case, error) {
	refuse := func(flag, lack string) error {
		message := fmt.Sprintf("%s cannot be honoured: %s on %s has no %s", flag, f.Library, f.Device.Model, lack)
		return &nccltests.Refusal{Status: nccltests.StatusNotImplemented, Message: message}
	}
	isLacking := func(capability ccl.Capability) bool { return slices.Contains(f.Lacks, capability.String()) }
	for _, need := range needsOf(c.Method) {
		if isLacking(need.capability) {
			return nil, refuse(need.flag, need.capability.String())
		}
	}
	switch {
	case c.CTAPolicy >= 0 && f.Card.LibraryVersion < ctaPolicyVersions[c.CTAPolicy]:
		return nil, refuse(fmt.Sprint("-x ", c.CTAPolicy), "such CTA policy")
	case c.ReportsMemory && f.Card.TotalMemory == 0:
		return nil, refuse("-M", "way to measure its memory")
	case c.Program.Kind().HasRoot() && c.Root >= ranks:
		message := fmt.Sprintf("-r %d names no rank: there are %d, from 0", c.Root, ranks)
		return nil, &nccltests.Refusal{Status: nccltests.StatusNCCLError, Message: message}
	}
	var series []nccltests.Case
	var lack string
	for _, one := range c.Series(ranks) {
		if i := slices.IndexFunc(one.Needs(), isLacking); i >= 0 {
			lack = one.Needs()[i].String()
			continue
		}
		series = append(series, one)
	}
	if series == nil {
		return nil, refuse(fmt.Sprintf("%s -d %s -o %s", c.Name(), c.Type, c.Op), lack)
	}
	return series, nil
}
