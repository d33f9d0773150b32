package report

import (
	"encoding/json"
	"fmt"

	"github.com/allcheck/allcheck/internal/verdict"
)

// MarkName is the name of the Ginkgo report entries that hold a [Mark].
const MarkName = "allcheck report"

// Mark is what a spec adds to the report besides its outcome. It travels as text in a Ginkgo report entry,
// and so reaches the process that writes the report under "ginkgo -p".
type Mark struct {
	Figures  []Figure  `json:"figures,omitempty"`
	Pairs    []Pair    `json:"pairs,omitempty"`
	Groups   []Group   `json:"groups,omitempty"`
	Suspects []Suspect `json:"suspects,omitempty"`
	Unblamed string    `json:"unblamed,omitempty"`
	// OthersPassed says that the spec failed for its suspects alone, and that all other ranks were shown to pass it.
	OthersPassed bool `json:"others_passed,omitempty"`
	// Checks say what the spec found of things that the user asked for.
	Checks []Entry `json:"checks,omitempty"`
	// Attempted are those that ask for the spec itself to be run. If it is known to fail, they are excused.
	Attempted []Ask `json:"attempted,omitempty"`
	// TooSlow says that the spec failed for its speed alone.
	TooSlow bool `json:"too_slow,omitempty"`
	// Unhealthy says that the spec failed in the driver, for the machine's state alone.
	Unhealthy bool `json:"unhealthy,omitempty"`
}

// Encode returns the mark as JSON, with the token redacted and any number that is not finite as 0.
func (m Mark) Encode() string {
	encoded, _ := json.Marshal(scrubbed(m)) // only a number that is not finite could fail, and scrubbed leaves none
	return string(encoded)
}

// DecodeMark is the reverse of [Mark.Encode].
func DecodeMark(text string) (Mark, error) {
	var m Mark
	if err := json.Unmarshal([]byte(text), &m); err != nil {
		return Mark{}, fmt.Errorf("a report entry named %q is not allcheck's: %w", MarkName, err)
	}
	return m, nil
}

// Add records a spec and its marks. Of several reasons for having no suspect, the first is kept. A known failure accuses nobody.
func (r *Report) Add(spec Spec, marks ...Mark) {
	r.Specs = append(r.Specs, spec.withMarks(marks))
	for _, mark := range marks {
		r.Figures = append(r.Figures, mark.Figures...)
		r.Pairs = append(r.Pairs, mark.Pairs...)
		r.Groups = append(r.Groups, mark.Groups...)
		if spec.Outcome != verdict.KnownFailure {
			r.Accuse(mark.Suspects...)
		}
		if r.Unblamed == "" {
			r.Unblamed = mark.Unblamed
		}
	}
}
