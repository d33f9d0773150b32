package compare

import (
	"fmt"
	"slices"
	"unique"
)

// stepTally gathers how later runs differ from the first of their machines.
type stepTally struct {
	tally
	// singles has the figures whose bands are not slower.
	singles folding[unique.Handle[figureKey], single]
}

// compareSteps sets each machine's later runs against its first.
func (c *Comparison) compareSteps() {
	remaining := slices.Clone(c.machines)
	for position := 1; ; position++ {
		remaining = slices.DeleteFunc(remaining, func(m machine) bool { return len(m) <= position })
		if len(remaining) == 0 {
			break
		}
		var step Step
		t := stepTally{tally: tally{comparison: c, reference: "the earlier report"}}
		for _, m := range remaining {
			t.add(m.first(), m[position])
			step.Before = append(step.Before, m.first().Path)
			step.After = append(step.After, m[position].Path)
		}
		step.Differences = t.differences(t.judgeSingles())
		c.Steps = append(c.Steps, step)
	}
	c.findUnpaired()
}

// findUnpaired records the machines that have one report where most have a before and an after.
func (c *Comparison) findUnpaired() {
	if len(c.Steps) == 0 || 2*len(c.Steps[0].After) <= len(c.machines) {
		return
	}
	for _, m := range c.machines {
		if len(m) == 1 {
			c.find(notChecked("there is only one report, where most machines have a before and an after"), spot{run: m.first()})
		}
	}
}

func (t *stepTally) add(before, after *run) {
	after.hasEarlier = true
	t.runs.add(spot{run: after})
	t.noteOddities(before, after)
	t.addChanges(changesOfRun(before, after), spot{run: after})
	t.addHosts(before, after)
	t.addFigures(before, after)
}

func (t *stepTally) noteOddities(before, after *run) {
	switch {
	case before.id != "" && before.id == after.id:
		t.comparison.note(fmt.Sprintf("%s and %s are reports of the same run", before.Path, after.Path))
	case !after.Started.IsZero() && after.Started.Before(before.Started) && before.Hosts == after.Hosts:
		t.comparison.note(fmt.Sprintf("%s is taken for the earlier since it was given first, but %s began before it", before.Path, after.Path))
	}
}

// changesOfRun leaves out what one side merely does not record: a baseline has only bandwidths, and a refused run no settings.
func changesOfRun(before, after *run) []change {
	return slices.DeleteFunc(changesOf(before.facts, after.facts), func(c change) bool {
		if before.isBaseline {
			return c.kind != RunKind
		}
		return c.kind == SettingKind && (!before.hasSettings || !after.hasSettings)
	})
}

// addHosts sets each host against itself as it was. One that was not there is set against what was usual.
func (t *stepTally) addHosts(before, after *run) {
	if len(before.hosts) == 0 || len(after.hosts) == 0 {
		return
	}
	absent := map[string]host{}
	for _, h := range before.hosts {
		absent[h.name] = h
	}
	var newcomers []host
	for _, h := range after.hosts {
		earlier, wasThere := absent[h.name]
		if !wasThere {
			newcomers = append(newcomers, h)
			continue
		}
		delete(absent, h.name)
		t.addChanges(changesOf(earlier.facts, h.facts), spot{run: after, host: h.name})
		t.addChanges(replacements(earlier.parts, h.parts), spot{run: after, host: h.name})
	}
	if len(newcomers) > 0 {
		usual := usualHost(before)
		for _, h := range newcomers {
			t.addChanges(changesOf(usual, h.facts), spot{run: after, host: h.name})
		}
	}

	if len(newcomers) == len(after.hosts) {
		t.comparison.note(fmt.Sprintf("%s and %s have no host in common, so their serial numbers were not compared", before.Path, after.Path))
		return
	}
	presence := subject{kind: HostKind, name: "in the job"}
	for _, h := range newcomers {
		t.changes.at(change{subject: presence, from: "no", to: "yes"}).add(spot{run: after, host: h.name})
	}
	for name := range absent {
		t.changes.at(change{subject: presence, from: "yes", to: "no"}).add(spot{run: after, host: name})
		t.comparison.find(notChecked("it is only in the earlier report"), spot{run: after, host: name})
	}
}
