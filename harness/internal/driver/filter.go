package driver

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2/types"
)

// labelFilter says what a Ginkgo label filter asks for, which it finds out by trying it on sets of the labels that it names.
type labelFilter struct {
	selects types.LabelFilter
	// labels are in lower case, as Ginkgo compares them.
	labels []string
}

var (
	plainLabel = regexp.MustCompile(`[^&|!,()/{}]+`)
	// labelSet matches a test of a key's values, as in "area: containsAny {ops, copy}".
	labelSet = regexp.MustCompile(`(\w+:)\s*\w+\s*\{([^}]*)\}`)
)

// readLabelFilter takes a filter that is wrong for none, since that is refused elsewhere.
func readLabelFilter(text string) labelFilter {
	selects, err := types.ParseLabelFilter(text)
	if err != nil {
		return labelFilter{}
	}
	words := plainLabel.FindAllString(labelSet.ReplaceAllString(text, ""), -1)
	for _, set := range labelSet.FindAllStringSubmatch(text, -1) {
		for value := range strings.SplitSeq(set[2], ",") {
			words = append(words, set[1]+strings.TrimSpace(value))
		}
	}
	f := labelFilter{selects: selects}
	for _, word := range words {
		if label := strings.ToLower(strings.TrimSpace(word)); label != "" && !slices.Contains(f.labels, label) {
			f.labels = append(f.labels, label)
		}
	}
	return f
}

// wanted returns the values of the labels with the prefix that the filter names in order to select them, and not to leave them out.
func (f labelFilter) wanted(prefix string) []string {
	var values []string
	for _, label := range f.labels {
		value, hasPrefix := strings.CutPrefix(label, prefix)
		if !hasPrefix || value == "" || strings.Contains(value, " ") {
			continue
		}
		for others := range f.setsWithout(func(other string) bool { return other == label }) {
			if !f.selects(others) && f.selects(append(others, label)) {
				values = append(values, value)
				break
			}
		}
	}
	return values
}

// namesAndSelects reports whether the filter names the label, and can select a spec that has it. It may select all others too.
func (f labelFilter) namesAndSelects(label string) bool {
	return slices.Contains(f.labels, label) && f.canSelect(label, func(other string) bool { return other == label })
}

// rulesOut reports whether the filter names labels with the prefix, and can select no spec that has this one of them.
func (f labelFilter) rulesOut(prefix, value string) bool {
	hasPrefix := func(label string) bool { return strings.HasPrefix(label, prefix) }
	return slices.ContainsFunc(f.labels, hasPrefix) && !f.canSelect(prefix+value, hasPrefix)
}

// canSelect reports whether the filter selects some spec that has the label, and no other of those that are left out.
func (f labelFilter) canSelect(label string, isLeftOut func(label string) bool) bool {
	for others := range f.setsWithout(isLeftOut) {
		if f.selects(append(others, label)) {
			return true
		}
	}
	return false
}

// setsWithout yields every set of the filter's other labels, or of the first few if it has very many.
func (f labelFilter) setsWithout(isLeftOut func(label string) bool) iter.Seq[[]string] {
	const mostLabels = 12
	others := slices.DeleteFunc(slices.Clone(f.labels), isLeftOut)
	others = others[:min(len(others), mostLabels)]
	return func(yield func([]string) bool) {
		for choice := range 1 << len(others) {
			var set []string
			for bit, label := range others {
				if choice>>bit&1 == 1 {
					set = append(set, label)
				}
			}
			if !yield(set) {
				return
			}
		}
	}
}
