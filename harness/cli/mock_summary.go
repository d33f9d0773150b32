package cli

import (
	"fmt"
	"slices"
	"strings"
)

// maxListed is how many remarks the summary prints. The reports have them all.
const maxListed = 20

// summary returns the paragraphs that tell of what does not fail the run.
func (r mockResult) summary() []string {
	var paragraphs []string
	if len(r.allowedLeaks) > 0 {
		paragraphs = append(paragraphs, "leaks, which --allow-leaks lets pass\n"+strings.Join(messages(r.allowedLeaks), "\n"))
	}
	if remarks := messages(r.run.notes.Remarks); len(remarks) > 0 {
		if len(remarks) > maxListed {
			remarks = append(remarks[:maxListed], fmt.Sprintf("and %d more, which the reports list", len(remarks)-maxListed))
		}
		paragraphs = append(paragraphs, "warnings, which do not fail the run\n"+strings.Join(remarks, "\n"))
	}
	switch expected := len(r.run.notes.Expected); {
	case expected == 1:
		paragraphs = append(paragraphs, "1 misuse happened as its test had expected")
	case expected > 1:
		paragraphs = append(paragraphs, fmt.Sprintf("%d misuses happened as their tests had expected", expected))
	}
	return append(paragraphs, r.unchecked()...)
}

// warnings returns the same for the reports, with an item for each leak and remark.
func (r mockResult) warnings() []string {
	return slices.Concat(r.unchecked(), messages(r.allowedLeaks), messages(r.run.notes.Remarks))
}

// unchecked says what the user has chosen to leave unchecked, if the run came upon any of it.
func (r mockResult) unchecked() []string {
	switch skipped := r.run.notes.SkippedKernels; skipped {
	case 0:
		return nil
	case 1:
		return []string{"data was not checked: --skip-kernels skipped 1 kernel launch"}
	default:
		return []string{fmt.Sprintf("data was not checked: --skip-kernels skipped %d kernel launches", skipped)}
	}
}

func messages(errs []error) []string {
	var texts []string
	for _, err := range errs {
		texts = append(texts, err.Error())
	}
	return texts
}
