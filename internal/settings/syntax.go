package settings

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// textual is the syntax of a string, which parse checks and may respell.
func textual(parse func(string) (string, error)) syntax[string] {
	return syntax[string]{parse: parse, format: func(text string) string { return text }}
}

var (
	anyText     = textual(func(text string) (string, error) { return text, nil })
	lowerCase   = textual(func(text string) (string, error) { return strings.ToLower(text), nil })
	pattern     = textual(parsePattern)
	labelFilter = textual(parseLabelFilter)
	pythonName  = textual(parsePythonName)
	hostAndPort = textual(parseHostAndPort)
	shortText   = textual(parseShortText)

	boolean      = syntax[bool]{parse: parseBoolean, format: strconv.FormatBool}
	duration     = syntax[time.Duration]{parse: parseDuration, format: formatDuration}
	knownFailure = syntax[KnownFailure]{parse: parseKnownFailure, format: formatKnownFailure}
)

// wholeNumber takes least to most. If that leaves out 0, then 0 stands for no value.
func wholeNumber[T int | int64](least, most T) syntax[T] {
	return syntax[T]{
		parse: func(text string) (T, error) {
			n, err := strconv.ParseInt(text, 10, 64)
			if err != nil || n < int64(least) || n > int64(most) {
				return 0, fmt.Errorf("want a whole number from %d to %d, not %q", least, most, text)
			}
			return T(n), nil
		},
		format: func(n T) string {
			if n == 0 && least > 0 {
				return ""
			}
			return strconv.FormatInt(int64(n), 10)
		},
	}
}

// oneOf takes any of the choices, in any case.
func oneOf[T ~string](choices ...T) syntax[T] {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return syntax[T]{
		choices: words,
		parse: func(text string) (T, error) {
			word := strings.ToLower(text)
			if !slices.Contains(words, word) {
				return "", errors.New(unknown("value", text, words))
			}
			return T(word), nil
		},
		format: func(choice T) string { return string(choice) },
	}
}

func parsePattern(text string) (string, error) {
	_, err := compilePattern(text)
	return text, err
}

var dottedName = regexp.MustCompile(`^[\pL_][\pL\d_]*(\.[\pL_][\pL\d_]*)*$`)

func parsePythonName(text string) (string, error) {
	if !dottedName.MatchString(text) {
		return "", fmt.Errorf("%q is not a name as Python has them", text)
	}
	return text, nil
}

var hostName = regexp.MustCompile(`^\w[\w.-]*$`)

const maxHostName = 253

// parseHostAndPort also takes a host alone.
func parseHostAndPort(text string) (string, error) {
	malformed := fmt.Errorf(`want a host, or a host and a port as in "node1:29400", not %q`, text)
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.Trim(text, "[]")
	} else if _, err := wholeNumber(1, 65535).parse(port); err != nil {
		return "", malformed
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return text, nil
	}
	if len(host) > maxHostName || !hostName.MatchString(host) {
		return "", malformed
	}
	return text, nil
}

const maxShortText = 200

func parseShortText(text string) (string, error) {
	if len(text) > maxShortText {
		return "", fmt.Errorf("%d bytes is over the limit of %d", len(text), maxShortText)
	}
	return text, nil
}

func parseBoolean(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	default:
		return false, fmt.Errorf("want true or false, not %q", text)
	}
}

const maxDuration = 7 * 24 * time.Hour

func parseDuration(text string) (time.Duration, error) {
	compact := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	d, err := time.ParseDuration(compact)
	if err != nil {
		if guess, ok := guessDuration(compact); ok {
			return 0, fmt.Errorf("%q is not a duration; did you mean %q?", text, guess)
		}
		return 0, fmt.Errorf(`%q is not a duration such as "30s" or "2m"`, text)
	}
	if d < time.Millisecond || d > maxDuration {
		return 0, fmt.Errorf("want a duration from 1ms to %.0fh, not %q", maxDuration.Hours(), text)
	}
	return d, nil
}

var numberAndUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?)(ms|s|m|h|$)`)

// guessDuration respells a bare number, or one with its unit in full, such as "5minutes".
func guessDuration(compact string) (guess string, ok bool) {
	parts := numberAndUnit.FindStringSubmatch(compact)
	if parts == nil {
		return "", false
	}
	number, unit := parts[1], parts[2]
	switch {
	case unit == "":
		unit = "s"
	case strings.Contains(compact, "mil"):
		unit = "ms"
	}
	return number + unit, true
}

func formatDuration(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return d.String()
}

// reasonMark joins a known failure's pattern to its reason. Unlike the "=" that users write outside YAML, it cannot be part of either.
const reasonMark = "\x1f"

func parseKnownFailure(text string) (KnownFailure, error) {
	separator := "="
	if strings.Contains(text, reasonMark) {
		separator = reasonMark
	}
	spec, reason, _ := strings.Cut(text, separator)
	spec = strings.TrimSpace(spec)
	reason = strings.TrimSpace(reason)
	if spec == "" || reason == "" {
		return KnownFailure{}, errors.New("each entry needs a spec and a reason")
	}
	compiled, err := compilePattern(spec)
	return KnownFailure{Spec: compiled, Reason: reason}, err
}

func formatKnownFailure(known KnownFailure) string {
	return known.Spec.String() + reasonMark + known.Reason
}
