package console

import (
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/report"
)

// suspectsWithEvidence is how many suspects have their evidence printed. The rest are only named.
const suspectsWithEvidence = 16

// Suspects returns the lines that name the suspects and the hosts to leave out, or that say why there are none.
// It returns nothing if no search was made.
func Suspects(suspects []report.Suspect, unblamed string) string {
	if len(suspects) == 0 && unblamed == "" {
		return ""
	}
	if len(suspects) == 0 {
		return "no suspect: " + cleanLine(unblamed) + "\n"
	}
	var text strings.Builder
	for i, suspect := range suspects {
		text.WriteString("suspect: " + cleanLine(suspect.String()) + "\n")
		if i < suspectsWithEvidence {
			for _, line := range suspect.Evidence {
				text.WriteString("  " + cleanLine(line) + "\n")
			}
		}
	}
	if hosts := report.Exclude(suspects); hosts != "" {
		text.WriteString("to leave them out: srun --exclude=" + cleanLine(hosts) + "\n")
	}
	if slices.ContainsFunc(suspects, report.Suspect.IsOfFabric) {
		text.WriteString("draining a host will not mend a rail, a domain or a switch: have the fabric checked\n")
	}
	return text.String()
}
