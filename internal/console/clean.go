package console

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/allcheck/allcheck/internal/report"
)

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Clean makes a text from elsewhere safe to print. Colours and the job's token are taken out,
// and whatever else could drive a terminal is spelled out, as in \x1b. Newlines and tabs stay.
func Clean(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = colourCode.ReplaceAllString(text, "")
	text = report.Redact(text) // after the colours, one of which may have split the token

	var clean strings.Builder
	for len(text) > 0 {
		char, size := utf8.DecodeRuneInString(text)
		isInvalid := char == utf8.RuneError && size == 1
		switch {
		case char == '\n' || char == '\t':
			clean.WriteRune(char)
		case isInvalid, size == 1 && unicode.IsControl(char):
			fmt.Fprintf(&clean, `\x%02x`, text[0])
		case unicode.IsControl(char), unicode.Is(unicode.Bidi_Control, char):
			fmt.Fprintf(&clean, `\u%04x`, char)
		default:
			clean.WriteRune(char)
		}
		text = text[size:]
	}
	return clean.String()
}

var oneLine = strings.NewReplacer("\n", `\n`, "\t", " ")

// cleanLine is [Clean] for a name, which must stay on one line lest it pass for a further line of ours.
func cleanLine(text string) string { return oneLine.Replace(Clean(text)) }

// indent cleans the text, starts each of its lines with the margin, and ends it with one newline.
func indent(text, margin string) string {
	text = strings.TrimRight(Clean(text), "\n")
	return margin + strings.ReplaceAll(text, "\n", "\n"+margin) + "\n"
}
