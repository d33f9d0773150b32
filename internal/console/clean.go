package console

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/allcheck/allcheck/internal/report"
)

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Clean makes a text from elsewhere safe to print. Colours and the job's token are taken out,
// and whatever else could drive a terminal is spelled out, as in \x1b. Newlines and tabs stay.
func Clean(text string) string {
	text = report.Redact(colour.ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), ""))
	var clean strings.Builder
	for i, r := range text {
		switch {
		case r == '\n' || r == '\t':
			clean.WriteRune(r)
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)), r < utf8.RuneSelf && unicode.IsControl(r):
			fmt.Fprintf(&clean, `\x%02x`, text[i])
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&clean, `\u%04x`, r)
		default:
			clean.WriteRune(r)
		}
	}
	return clean.String()
}

var oneLine = strings.NewReplacer("\n", `\n`, "\t", " ")

// cleanLine is for a name, which must not pass for a further line of ours.
func cleanLine(text string) string { return oneLine.Replace(Clean(text)) }

func indent(text, margin string) string {
	return margin + strings.ReplaceAll(strings.TrimRight(Clean(text), "\n"), "\n", "\n"+margin) + "\n"
}
