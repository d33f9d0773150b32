package verdict

import "slices"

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

// maxRemarks is how many remarks a spec keeps.
const maxRemarks = 64

// AddRemarks returns remarks with those of more that are new, while there is room.
// There is always room for a known defect, which decides the outcome.
func AddRemarks(remarks []Remark, more ...Remark) []Remark {
	for _, remark := range more {
		hasRoom := len(remarks) < maxRemarks || remark.Kind == DefectRemark
		if hasRoom && !slices.Contains(remarks, remark) {
			remarks = append(remarks, remark)
		}
	}
	return remarks
}

// Defects returns the descriptions of the known defects among the remarks, or nil if there are none.
func Defects(remarks []Remark) (descriptions []string) {
	for _, remark := range remarks {
		if remark.Kind == DefectRemark {
			descriptions = append(descriptions, remark.Text)
		}
	}
	return descriptions
}
