package verdict

import (
	"fmt"
	"slices"
)

// RemarkKind says why a reader of the results should know of a [Remark].
type RemarkKind string

// The kinds of remark.
const (
	// Finding is something odd that the backend never promised not to do.
	Finding RemarkKind = "finding"
	// NotChecked is a case whose result cannot be judged.
	NotChecked RemarkKind = "not checked"
	// NotRunRemark is a case that does not fit in memory.
	NotRunRemark RemarkKind = "not run"
)

// Remark is something that a spec has to say, and that is no failure.
type Remark struct {
	Kind RemarkKind
	Text string
}

// A spec keeps maxRemarks, and a summary shows shownRemarks for each backend.
const (
	maxRemarks   = 64
	shownRemarks = 12
)

// AddRemarks adds those that are new, while there is room.
func AddRemarks(remarks []Remark, more ...Remark) []Remark {
	for _, remark := range more {
		if len(remarks) < maxRemarks && !slices.Contains(remarks, remark) {
			remarks = append(remarks, remark)
		}
	}
	return remarks
}

func remarkLines(specs []Spec) []string {
	var lines []string
	for _, spec := range specs {
		for _, remark := range spec.Remarks {
			if line := fmt.Sprintf("    %s: %s", remark.Kind, remark.Text); !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	if len(lines) > shownRemarks {
		return append(lines[:shownRemarks], fmt.Sprintf("    and %d more remarks, which report.json lists", len(lines)-shownRemarks))
	}
	return lines
}
