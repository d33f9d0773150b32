package settings

import (
	"fmt"
	"regexp"
	regexpsyntax "regexp/syntax"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits that keep a small file from taking much time or memory.
const (
	maxFileSize = 1 << 20
	// maxExpandedSize is for the file with each alias replaced by what it stands for.
	maxExpandedSize = 4 * maxFileSize
	maxDepth        = 32
	// maxValueSize is for one value in the file, and for any regular expression.
	maxValueSize = 64 << 10
	// maxItems is for the different items of a list, and maxRepeatedItems counts repeats too.
	maxItems         = 256
	maxRepeatedItems = 16 * maxItems
)

// sizeChecker refuses a file whose nodes are too large or too deep. It follows aliases, even round in a circle.
type sizeChecker struct {
	path string
	// size is that of all that has been visited, in any document of the file.
	size int
}

func (c *sizeChecker) check(node *yaml.Node, depth int) error {
	target := resolve(node)
	c.size += 1 + len(target.Value)
	switch {
	case len(target.Value) > maxValueSize:
		return c.refuse(node, "a value of %d bytes is over the limit of %d KiB", len(target.Value), maxValueSize>>10)
	case c.size > maxExpandedSize:
		return c.refuse(node, "with its aliases written out, the file is over the limit of %d MiB", maxExpandedSize>>20)
	case depth > maxDepth:
		return c.refuse(node, "values are nested more than %d deep", maxDepth)
	}
	for _, child := range target.Content {
		if err := c.check(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (c *sizeChecker) refuse(node *yaml.Node, format string, args ...any) error {
	return invalid(fmt.Sprintf("%s:%d", c.path, node.Line), format, args...)
}

// compilePattern is [regexp.Compile], but refuses an expression that would take far more memory than its text.
func compilePattern(text string) (*regexp.Regexp, error) {
	if err := checkPatternSize(text); err != nil {
		return nil, err
	}
	return regexp.Compile(text)
}

// checkPatternSize leaves an expression that is not valid for its compiler to refuse.
func checkPatternSize(text string) error {
	const freeSteps, stepsPerByte = 5000, 2
	if len(text) > maxValueSize {
		return fmt.Errorf("a regular expression of %d bytes is over the limit of %d KiB", len(text), maxValueSize>>10)
	}
	parsed, err := regexpsyntax.Parse(text, regexpsyntax.Perl)
	if err == nil && stepsOf(parsed) > freeSteps+stepsPerByte*len(text) {
		return fmt.Errorf("the regular expression %.*q is too large once its repeats and classes are written out", maxName, text)
	}
	return nil
}

// stepsOf estimates the size of the compiled expression, in instructions.
func stepsOf(expression *regexpsyntax.Regexp) int {
	const runesPerStep = 8
	steps := 1 + len(expression.Rune)/runesPerStep
	for _, part := range expression.Sub {
		steps += stepsOf(part)
	}
	if expression.Op == regexpsyntax.OpLiteral {
		return len(expression.Rune)
	}
	if expression.Op == regexpsyntax.OpRepeat {
		return steps * max(expression.Min, expression.Max, 1)
	}
	return steps
}

// parseLabelFilter bounds the regular expressions of a Ginkgo filter, which stand between slashes. It is for Ginkgo to parse the rest.
func parseLabelFilter(text string) (string, error) {
	const maxPatterns = 64
	parts := strings.Split(text, "/")
	if len(parts)/2 > maxPatterns {
		return "", fmt.Errorf("a filter has at most %d regular expressions", maxPatterns)
	}
	for i := 1; i < len(parts); i += 2 {
		if err := checkPatternSize(parts[i]); err != nil {
			return "", err
		}
	}
	return text, nil
}
