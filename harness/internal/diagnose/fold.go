package diagnose

import (
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// maxVariants is how many different accounts are given in full, so that the message stays short when every rank has its own.
const maxVariants = 4

// writeFolded writes one entry for each set of ranks with equal accounts. A rank that is alone is given with its host and GPU.
func writeFolded(text *strings.Builder, accounts map[int]Account, identities []protocol.Identity) {
	groups := ranklist.Fold(accounts)
	inFull := len(groups)
	if inFull > maxVariants+1 {
		inFull = maxVariants
	}
	for _, group := range groups[:inFull] {
		who := ranklist.Format(group.Ranks...)
		if len(group.Ranks) == 1 && identities != nil {
			who += " (" + hostAndGPU(identities[group.Ranks[0]]) + ")"
		}
		fmt.Fprintf(text, "\n  %s: %s", who, group.Value.Headline)
		if detail := strings.TrimSpace(group.Value.Detail); detail != "" {
			fmt.Fprintf(text, "\n    %s", strings.ReplaceAll(detail, "\n", "\n    "))
		}
	}
	if inFull < len(groups) {
		writeHeadlines(text, groups[inFull:])
	}
}

func writeHeadlines(text *strings.Builder, groups []ranklist.Group[Account]) {
	headlines := map[int]string{}
	for _, group := range groups {
		for _, rank := range group.Ranks {
			headlines[rank] = group.Value.Headline + ", with other details"
		}
	}
	text.WriteString("\n" + ranklist.Table(headlines))
}

func hostAndGPU(identity protocol.Identity) string {
	if identity.UUID == "" {
		return identity.Host
	}
	return identity.Host + ", " + identity.UUID
}
