package diagnose

import (
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/harness/internal/foreign"
	"github.com/allcheck/allcheck/internal/ranklist"
)

const (
	// An account quotes excerptLines of a rank's output, and maxLineLength bytes of each.
	excerptLines  = 20
	maxLineLength = 400
	// linesBeforeCrash of those come from before a crash.
	linesBeforeCrash = 5
	// crashLines is how much of a crash goes into a spec's output. Go's lists every goroutine, in hundreds of lines.
	crashLines = 60
)

// lastOutput quotes the end of the output or, after a crash, the start of that, since its end is other threads.
func lastOutput(output string) string {
	output = strings.TrimSpace(output)
	if output == "" {
		return ""
	}
	lines := strings.Split(output, "\n")
	first := len(lines) - excerptLines
	if before, crash := foreign.SplitAtCrash(output); crash != "" {
		first = strings.Count(before, "\n") - linesBeforeCrash
	}
	lines = lines[max(first, 0):]

	text := "last output:"
	for _, line := range lines[:min(excerptLines, len(lines))] {
		end := line[max(len(line)-maxLineLength, 0):]
		text += "\n  | " + strings.ToValidUTF8(end, "?")
	}
	return text
}

// Transcript returns what the ranks printed, each line after the names of the ranks whose whole output is alike.
func Transcript(ranks []Observation) string {
	outputs := map[int]string{}
	for rank, o := range ranks {
		if o.Output != "" {
			outputs[rank] = withShortCrash(o.Output)
		}
	}
	var text strings.Builder
	for _, group := range ranklist.Fold(outputs) {
		who := ranklist.Format(group.Ranks...)
		for line := range strings.Lines(group.Value) {
			fmt.Fprintf(&text, "[%s] %s\n", who, strings.TrimSuffix(line, "\n"))
		}
	}
	return text.String()
}

func withShortCrash(output string) string {
	before, crash := foreign.SplitAtCrash(output)
	lines := strings.SplitAfter(crash, "\n")
	if len(lines) <= crashLines {
		return output
	}
	return before + strings.Join(lines[:crashLines], "") + "...\n"
}
