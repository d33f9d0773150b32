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
	// NotRunRemark is a case that does not fit in memory, or that the library would not run as it was told to.
	NotRunRemark RemarkKind = "not run"
	// DefectRemark is a known defect of the library's release, which the spec has met.
	DefectRemark RemarkKind = "known defect"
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

// AddRemarks adds those that are new, while there is room. There is always room for a known defect, which decides the outcome.
func AddRemarks(remarks []Remark, more ...Remark) []Remark {
	for _, remark := range more {
		if (len(remarks) < maxRemarks || remark.Kind == DefectRemark) && !slices.Contains(remarks, remark) {
			remarks = append(remarks, remark)
		}
	}
	return remarks
}

// Defects returns the known defects among the remarks.
func Defects(remarks []Remark) (descriptions []string) {
	for _, remark := range remarks {
		if remark.Kind == DefectRemark {
			descriptions = append(descriptions, remark.Text)
		}
	}
	return descriptions
}

// remarkLines gives every known defect, and then the first of the other remarks.
func remarkLines(specs []Spec) []string {
	var defects, others []string
	for _, spec := range specs {
		for _, remark := range spec.Remarks {
			lines := &others
			if remark.Kind == DefectRemark {
				lines = &defects
			}
			if line := fmt.Sprintf("    %s: %s", remark.Kind, remark.Text); !slices.Contains(*lines, line) {
				*lines = append(*lines, line)
			}
		}
	}
	if len(others) > shownRemarks {
		others = append(others[:shownRemarks], fmt.Sprintf("    and %d more remarks, which report.json lists", len(others)-shownRemarks))
	}
	return append(defects, others...)
}
