package hub

import (
	"errors"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// maxFindings leaves room for one from each rank of a large job. Leaks are counted apart, so that they cannot crowd out a mistake.
const maxFindings = 4096

type findings struct {
	list            []error
	texts           map[string]bool
	leaks, mistakes int
}

// Findings returns the misuse and unsupported calls seen so far, whether or not their callers took notice.
func (h *Hub) Findings() []error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.findings.list)
}

// found records err, if it is misuse or a call that the mock lacks and has not been recorded, and returns it.
func (h *Hub) found(err error) error {
	if err == nil || !errors.Is(err, ccl.ErrMisuse) && !errors.Is(err, ccl.ErrUnsupported) {
		return err
	}
	err = h.expanded(err)
	f, count := &h.findings, &h.findings.mistakes
	if errors.Is(err, ccl.ErrLeak) {
		count = &f.leaks
	}
	if text := err.Error(); *count < maxFindings && !f.texts[text] {
		*count++
		f.list, f.texts[text] = append(f.list, err), true
	}
	return err
}

func (h *Hub) expand(text string) string {
	if h.Expand == nil {
		return text
	}
	return h.Expand(text)
}

func (h *Hub) expanded(err error) error {
	if err != nil {
		if text := h.expand(err.Error()); text != err.Error() {
			return ccl.Errorf(err, "%s", text)
		}
	}
	return err
}
