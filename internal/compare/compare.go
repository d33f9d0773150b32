// Package compare sets reports side by side: those of the same hosts as before and after, and those of different hosts as a fleet.
// docs/compare.md gives the rules.
package compare

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Options say how reports are compared. The zero value has the defaults.
type Options struct {
	// Tolerance is how far below its reference a bandwidth may be, in percent. If nil, it is that of the baseline setting.
	Tolerance *float64
	// Fleet takes each report for a machine of its own, whatever its hosts are called.
	Fleet bool
	// SameVersions makes a difference in a driver, a firmware or a library a finding.
	SameVersions bool
}

const (
	// maxReaders bounds how many reports are in memory at once.
	maxReaders = 4
	// maxRefusals is how many damaged reports an error names before it counts the rest.
	maxRefusals = 20
)

// Files compares two reports or more, each of which is a report.json or its folder. Of the reports of one machine, the first is the "before".
// It reads each once, and keeps only a summary of it. If any is damaged, it compares nothing, and its error names those that are.
func Files(ctx context.Context, paths []string, options Options) (*Comparison, error) {
	runs := make([]*run, len(paths))
	refusals := make([]error, len(paths))
	var readers errgroup.Group
	readers.SetLimit(min(runtime.GOMAXPROCS(0), maxReaders))
	for i, path := range paths {
		readers.Go(func() error {
			r, err := report.ReadSound(ctx, path)
			if err == nil {
				runs[i] = summarize(path, r)
			}
			refusals[i] = err
			return nil
		})
	}
	_ = readers.Wait() // each reader has left its error in refusals

	refusals = slices.DeleteFunc(refusals, func(err error) bool { return err == nil })
	if more := len(refusals) - maxRefusals; more > 0 {
		refusals = append(refusals[:maxRefusals], fmt.Errorf("and %d more", more))
	}
	if err := errors.Join(refusals...); err != nil {
		return nil, err
	}
	return compare(runs, options), nil
}

// machine is the runs of one set of hosts, in the order in which they were given.
type machine []*run

func (m machine) first() *run { return m[0] }
func (m machine) last() *run  { return m[len(m)-1] }

// judged returns the runs that bear on the exit status, which are all but a "before".
func (m machine) judged() []*run {
	if len(m) == 1 {
		return m
	}
	return m[1:]
}

func compare(runs []*run, options Options) *Comparison {
	c := &Comparison{Version: version, options: options, machines: machinesOf(runs, options)}
	for _, r := range runs {
		c.Reports = append(c.Reports, r.Report)
	}
	var latest []*run
	var drain []string
	for _, m := range c.machines {
		for _, r := range m.judged() {
			c.findOwnFailure(r)
		}
		if first := m.first(); first.isOfOtherHostsThan(m.last()) { // so the later run does not show it mended
			c.findOwnFailure(first)
			drain = append(drain, first.failedHosts...)
		}
		latest = append(latest, m.last())
		drain = append(drain, m.last().failedHosts...)
	}
	c.Drain = hostlist.Format(drain)
	c.compareSteps()
	if len(latest) > 1 {
		c.compareFleet(latest)
	}
	c.conclude()
	return c
}

// machinesOf sorts runs by their hosts. It also decides which must go by their paths, since their hosts do not tell them apart.
func machinesOf(runs []*run, options Options) []machine {
	if len(runs) == 2 && !options.Fleet {
		return []machine{runs}
	}
	var baseline machine
	if runs[0].isBaseline {
		baseline = machine{runs[0]}
		runs = runs[1:]
	}
	var machines []machine
	for _, alike := range partition.By(runs, func(r *run) string { return r.Hosts }) {
		isOneMachine := alike[0].Hosts != "" && !options.Fleet
		for _, r := range alike {
			r.goesByPath = len(baseline)+len(alike) > 2 || !isOneMachine && len(alike) > 1
			if !isOneMachine {
				machines = append(machines, slices.Concat(baseline, machine{r}))
			}
		}
		if isOneMachine {
			machines = append(machines, slices.Concat(baseline, machine(alike)))
		}
	}
	return machines
}

// isOfOtherHostsThan reports whether the run has hosts, and the other has none of them. A baseline stands for no host.
func (r *run) isOfOtherHostsThan(other *run) bool {
	names := map[string]bool{}
	for _, h := range other.hosts {
		names[h.name] = true
	}
	return !r.isBaseline && len(r.hosts) > 0 && !slices.ContainsFunc(r.hosts, func(h host) bool { return names[h.name] })
}

// findOwnFailure records a run that did not pass.
func (c *Comparison) findOwnFailure(r *run) {
	if r.status != verdict.Pass {
		c.find(cause{status: r.status, reason: r.reason}, spot{run: r})
	}
}
