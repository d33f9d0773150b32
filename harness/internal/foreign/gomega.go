package foreign

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// FormatError is a custom formatter for Gomega that shows an error as its text. By default Gomega dumps
// the error's fields, whose addresses would also keep the like failures of different ranks apart.
func FormatError(value any) (text string, handled bool) {
	err, isError := value.(error)
	if !isError {
		return "", false
	}
	return err.Error(), true
}

// PlainAssertion rewrites the message of a failed Gomega assertion for a reader who does not know Gomega.
// Values lose their Go types, an error is given once, and a short message becomes one line:
//
//	Expected
//	    <[]int | len:3, cap:4>: [1, 2, 3]
//	to have length 4
//
// becomes "Expected [1, 2, 3] to have length 4". It needs [FormatError] to be registered.
// A message with none of Gomega's values in it is returned as it is.
func PlainAssertion(message string) string {
	parts := splitMessage(message)
	if !slices.ContainsFunc(parts, part.isValue) {
		return message
	}
	parts = withBareErrors(parts)
	showTypes := differOnlyInType(parts)
	var lines []string
	for i, p := range parts {
		switch {
		case !p.isValue() && i > 0 && parts[i-1].isInline() && continuesSentence.MatchString(p.lines[0]):
			lines[len(lines)-1] += " " + p.lines[0]
		case !p.isValue():
			lines = append(lines, p.lines...)
		case p.isInline() && i > 0:
			lines[len(lines)-1] += " " + p.inline(showTypes)
		default:
			for _, line := range p.lines {
				lines = append(lines, "    "+line)
			}
		}
	}
	return strings.Join(lines, "\n")
}

// part is a piece of a message: prose, or a value that Gomega has formatted.
type part struct {
	// lines of a value have lost its type and its indentation.
	lines []string
	// goType is "" for prose.
	goType  string
	isError bool
}

// maxInline is the longest value that is put within a sentence.
const maxInline = 80

func (p part) isValue() bool { return p.goType != "" }

func (p part) isInline() bool {
	return p.isValue() && len(p.lines) == 1 && len(p.lines[0]) <= maxInline
}

func (p part) inline(withType bool) string {
	text := p.lines[0]
	if p.goType == "string" || p.isError {
		text = strconv.Quote(text)
	}
	if withType {
		text += " (" + p.goType + ")"
	}
	return text
}

var (
	// valueStart captures the indentation, the type, and the first line of the value.
	valueStart = regexp.MustCompile(`^( {4,})<(.+?)(?: \| (?:0x[0-9a-f]+|len:\d+(?:, cap:\d+)?))?>: (.*)$`)
	// innerType is the type that Gomega puts before an interface's value, within a slice, map or struct.
	innerType = regexp.MustCompile(`(^|[\s\[{])<[\w.*\[\]{} ]+(?: \| [^>]+)?>`)
	// continuesSentence matches the words between two values.
	continuesSentence = regexp.MustCompile(`^(not )?to `)
)

func splitMessage(message string) []part {
	var parts []part
	for lines := strings.Split(message, "\n"); len(lines) > 0; {
		start := valueStart.FindStringSubmatch(lines[0])
		if start == nil {
			parts = append(parts, part{lines: lines[:1]})
			lines = lines[1:]
			continue
		}
		indentation, goType, first := start[1], start[2], start[3]
		var rest []string
		for lines = lines[1:]; len(lines) > 0 && strings.HasPrefix(lines[0], indentation); lines = lines[1:] {
			rest = append(rest, lines[0][len(indentation):])
		}
		parts = append(parts, newValue(goType, first, rest))
	}
	return parts
}

func newValue(goType, first string, rest []string) part {
	// Gomega starts an error on a line of its own, and follows its text with what FormatError gives: the text again.
	half := len(rest) / 2
	if first == "" && half > 0 && slices.EqualFunc(rest[:half], rest[half:], equalButForSpace) {
		return part{lines: rest[:half], goType: goType, isError: true}
	}
	lines := append([]string{first}, rest...)
	if goType != "string" {
		for i, line := range lines {
			lines[i] = innerType.ReplaceAllString(line, "$1")
		}
	}
	return part{lines: lines, goType: goType}
}

func equalButForSpace(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }

// withBareErrors drops the words around an error that should not have occurred, since the error says it all.
func withBareErrors(parts []part) []part {
	var kept []part
	for i := 0; i < len(parts); i++ {
		p := parts[i]
		opening, isUnexpected := openingOfError(kept, p)
		if !isUnexpected {
			kept = append(kept, p)
			continue
		}
		kept = append(kept[:opening], part{lines: p.lines})
		if i+1 < len(parts) && parts[i+1].lines[0] == "occurred" {
			i++
		}
	}
	return kept
}

// openingOfError finds, among the parts before a value, the one with which Gomega begins to call that an unexpected error.
func openingOfError(before []part, value part) (index int, found bool) {
	if !value.isError || len(before) == 0 {
		return 0, false
	}
	last := len(before) - 1
	if line := before[last].lines[0]; line == "Unexpected error:" || line == "Expected success, but got an error:" {
		return last, true
	}
	// For the error of a function with several results, the opening has the whole text too.
	index = len(before) - len(value.lines)
	return index, index >= 0 && before[index].lines[0] == "Unexpected error: "+value.lines[0]
}

// differOnlyInType reports whether two of the values would look alike without their types, as int32(1) and 1 do.
func differOnlyInType(parts []part) bool {
	typeOf := map[string]string{}
	for _, p := range parts {
		if !p.isInline() {
			continue
		}
		text := p.inline(false)
		if other, seen := typeOf[text]; seen && other != p.goType {
			return true
		}
		typeOf[text] = p.goType
	}
	return false
}
