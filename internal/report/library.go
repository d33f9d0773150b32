package report

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/verdict"
)

// logLines says, for each backend whose library keeps a log, what that showed over the whole run.
func (r *Report) logLines() (lines []string) {
	for _, specs := range partition.By(r.Specs, func(spec Spec) string { return spec.Backend }) {
		var choices verdict.Choices
		for _, spec := range specs {
			choices = choices.With(spec.Choices)
		}
		if text := choices.String(); text != "" {
			lines = append(lines, fmt.Sprintf("%s: %s", specs[0].Backend, text))
		}
	}
	return lines
}

// knownDefects describes, once each, the known defects of the library that any spec has met.
func (r *Report) knownDefects() (descriptions []string) {
	for _, spec := range r.Specs {
		for _, remark := range spec.Remarks {
			if remark.Kind == verdict.DefectRemark && !slices.Contains(descriptions, remark.Text) {
				descriptions = append(descriptions, remark.Text)
			}
		}
	}
	return descriptions
}
