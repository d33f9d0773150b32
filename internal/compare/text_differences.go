package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/partition"
)

// sides has the words that differ between a step and a fleet.
type sides struct {
	// from and to head the columns. same says that nothing differs, and lost and gained which side has figures that the other lacks.
	from, to, same, lost, gained string
}

// section prints one set of differences.
type section struct {
	*page
	sides
	all Where
}

func (p *page) differences(d Differences, words sides) {
	s := section{page: p, sides: words, all: d.Where}
	s.changes("versions", d.Changes, versionKinds)
	s.changes("verdicts", d.Changes, verdictKinds)
	s.bandwidth(d)
}

// on names the hosts, unless they are all those of the section.
func (s section) on(w Where) string {
	if w.Hosts == s.all.Hosts && len(w.Reports) == len(s.all.Reports) {
		return ""
	}
	return "on " + describeWhere(w)
}

func (s section) changes(title string, changes []Change, kinds []Kind) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !slices.Contains(kinds, c.Kind) })
	if len(changes) == 0 {
		s.line(fmt.Sprintf("  %s: %s", title, s.same))
		return
	}
	s.line("  " + title)
	rows := [][]string{{"", s.from, s.to}}
	var specs []Change
	for _, alike := range partition.By(changes, func(c Change) Kind { return c.Kind }) {
		if alike[0].Kind == SpecKind {
			specs = alike
			continue
		}
		for _, c := range firstOf(alike, maxRows) {
			rows = append(rows, []string{c.title(), c.describe(c.From), c.describe(c.To), s.on(c.Where)})
		}
		if more := len(alike) - maxRows; more > 0 {
			rows = append(rows, []string{fmt.Sprintf("and %d more of kind %s", more, alike[0].Kind), "", "", "--json has all"})
		}
	}
	if len(rows) > 1 {
		s.table(margin, rows)
	}
	s.specs(specs)
}

func (s section) specs(changes []Change) {
	for _, c := range firstOf(changes, maxRows) {
		outcomes := fmt.Sprintf("%s %s, %s %s", s.from, c.describe(c.From), s.to, c.describe(c.To))
		s.line(fmt.Sprintf("%s%s: %s", margin, strings.TrimSpace(count(len(c.Names), "spec")+" "+s.on(c.Where)), outcomes))
		for _, text := range firstOf(c.Names, maxSpecs) {
			s.line(margin + "  " + text)
		}
		if more := len(c.Names) - maxSpecs; more > 0 {
			s.line(fmt.Sprintf("%s  and %d more", margin, more))
		}
	}
	s.more(len(changes) - maxRows)
}

// title names what has changed, with its kind where the name does not say that.
func (c Change) title() string {
	if c.Kind == SettingKind || c.Kind == HostKind || c.Kind == MisuseKind {
		return fmt.Sprintf("%s %s", c.Kind, c.Names[0])
	}
	return c.Names[0]
}

// describe gives a value, or says what its absence means.
func (c Change) describe(value string) string {
	absences := map[Kind]string{
		SettingKind: "default", VariableKind: "not set", RunKind: "no", SpecKind: "not in the report", PartKind: "none", MisuseKind: "0",
	}
	return cmp.Or(value, absences[c.Kind], "not recorded")
}

func (s section) bandwidth(d Differences) {
	if len(d.Bandwidth) == 0 {
		s.line("  bandwidth: none was compared")
	}
	worlds := partition.By(d.Bandwidth, func(shift Shift) string { return shift.World })
	for _, shifts := range firstOf(worlds, maxSections) {
		title := fmt.Sprintf("bandwidth of %s, in GB/s, with a tolerance of %g%%", shifts[0].World, shifts[0].Tolerance)
		var rows [][]string
		unsure := 0
		for _, shift := range shifts {
			if shift.Direction == Unsure {
				unsure++
			}
			if shift.Direction != Unsure || unsure <= maxUnsure {
				rows = append(rows, s.rowOf(shift))
			}
		}
		s.list(title, []string{"at its best", s.from, s.to, "median change"}, rows, maxShifts)
		if unsure > 0 {
			s.line(fmt.Sprintf("%s%d unsure, which chance can explain. A bench with --baseline times a slow figure again", margin, unsure))
		}
	}
	s.more(len(worlds) - maxSections)

	var rows [][]string
	for _, u := range d.Unmatched {
		side := s.gained
		if u.IsLost {
			side = s.lost
		}
		rows = append(rows, []string{side, u.World, strings.Join(u.Calls, ", "), s.on(u.Where)})
	}
	s.list("figures that were not compared", nil, rows, maxRows)
}

func (s section) rowOf(shift Shift) []string {
	change := formatPercent(shift.Percent)
	if least, most := formatPercent(shift.Least), formatPercent(shift.Most); least != most {
		change += fmt.Sprintf(" (%s to %s)", least, most)
	}
	remark := ""
	if shift.Direction != Same {
		words := []string{string(shift.Direction), s.on(shift.Where)}
		if shift.Parts != "" {
			words = append(words, "in "+shift.Parts)
		}
		remark = strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
	}
	return []string{shift.What, formatGBps(shift.From), formatGBps(shift.To), change, remark}
}
