package verdict

import (
	"fmt"
	"slices"
	"strings"
)

// shownRemarks is how many remarks a summary shows for each backend, besides the known defects.
const shownRemarks = 12

// Summary returns the lines that end a run, with no final newline. The first gives the counts, and says plainly whether
// any real GPU was tested. Then come each backend's counts and remarks, and the specs that the settings list as known failures.
func Summary(all []Spec, seed int64) string {
	hardware := "no real GPU was tested"
	if slices.ContainsFunc(all, func(spec Spec) bool { return spec.Ran.Hardware }) {
		hardware = "real GPUs were tested"
	}
	lines := []string{fmt.Sprintf("allcheck: %s; %s; seed %d", tally(all), hardware, seed)}
	for _, backend := range backendsOf(all) {
		specs := onBackend(all, backend)
		lines = append(lines, "  "+backendHeadline(backend, specs))
		for _, detail := range slices.Concat(platformLines(specs), remarkLines(specs)) {
			lines = append(lines, "    "+detail)
		}
	}
	for _, spec := range all {
		if spec.Outcome == KnownFailure {
			lines = append(lines, fmt.Sprintf("  known to fail: %s: %s", spec.Text, spec.Known))
		} else if spec.Known != "" && spec.Outcome == Passed {
			lines = append(lines, "  passed, though listed in known-failures: "+spec.Text)
		}
	}
	return strings.Join(lines, "\n")
}

// tally gives "40 passed, 0 failed, 2 skipped". Other outcomes than the first two appear only if some spec had them.
func tally(specs []Spec) string {
	counts := countOutcomes(specs)
	var parts []string
	for _, outcome := range outcomes {
		if counts[outcome] > 0 || outcome == Passed || outcome == Failed {
			parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
		}
	}
	return strings.Join(parts, ", ")
}

// backendHeadline gives a backend's counts, and its library and device if any of its specs ran on ranks.
func backendHeadline(backend string, specs []Spec) string {
	line := fmt.Sprintf("%s: %s", backend, tally(specs))
	if i := slices.IndexFunc(specs, Spec.RanOnRanks); i >= 0 {
		line += fmt.Sprintf(" (%s; %s)", specs[i].Ran.Library, specs[i].Ran.Device)
	}
	return line
}

// platformLines gives what the library's log showed, and then the notes of the specs' devices.
func platformLines(specs []Spec) []string {
	var choices Choices
	var notes []string
	for _, spec := range specs {
		choices = choices.With(spec.Choices)
		notes = union(notes, spec.Ran.Notes)
	}
	if text := choices.String(); text != "" {
		return append([]string{"its log shows: " + text}, notes...)
	}
	return notes
}

// remarkLines gives every known defect, and then the first of the other remarks, each once.
func remarkLines(specs []Spec) []string {
	var defects, others []string
	seen := map[Remark]bool{}
	for _, spec := range specs {
		for _, remark := range spec.Remarks {
			if seen[remark] {
				continue
			}
			seen[remark] = true
			line := fmt.Sprintf("%s: %s", remark.Kind, remark.Text)
			if remark.Kind == DefectRemark {
				defects = append(defects, line)
			} else {
				others = append(others, line)
			}
		}
	}
	if hidden := len(others) - shownRemarks; hidden > 0 {
		others = append(others[:shownRemarks], fmt.Sprintf("and %d more remarks, which report.json lists", hidden))
	}
	return append(defects, others...)
}
