package settings

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const knownFailures = "known-failures"

// reasonMark joins a pattern to its reason. Unlike the "=" that users write outside YAML, it cannot be part of either.
const reasonMark = "\x1f"

// KnownFailure is a spec that the user expects to fail.
type KnownFailure struct {
	// Spec is matched against the spec's full text.
	Spec   *regexp.Regexp
	Reason string
}

// KnownFailures returns the entries of known-failures.
func (s *Settings) KnownFailures() []KnownFailure {
	var known []KnownFailure
	for _, text := range s.List(knownFailures) {
		spec, reason, _ := strings.Cut(text, reasonMark)
		known = append(known, KnownFailure{regexp.MustCompile(spec), reason}) // checked when it was set
	}
	return known
}

func knownFailure(text string) (string, error) {
	if !strings.Contains(text, reasonMark) {
		text = strings.Replace(text, "=", reasonMark, 1)
	}
	spec, reason, _ := strings.Cut(text, reasonMark)
	if spec, reason = strings.TrimSpace(spec), strings.TrimSpace(reason); spec == "" || reason == "" {
		return "", errors.New("each entry needs a spec and a reason")
	}
	_, err := pattern(spec)
	return spec + reasonMark + reason, err
}

// knownFailureItems reads a list of {spec: PATTERN, reason: TEXT}.
func (r fileReader) knownFailureItems(list *yaml.Node) ([]item, error) {
	const form = knownFailures + `: want a list of entries that each have "spec:" and "reason:"`
	if list.Kind != yaml.SequenceNode && !isNull(list) {
		return nil, invalid(r.origin(list), form)
	}
	var items []item
	for _, entry := range list.Content {
		if entry = resolve(entry); entry.Kind != yaml.MappingNode {
			return nil, invalid(r.origin(entry), form)
		}
		fields := map[string]string{}
		for pair := range slices.Chunk(entry.Content, 2) {
			if names := []string{"spec", "reason"}; !slices.Contains(names, pair[0].Value) {
				return nil, invalid(r.origin(pair[0]), "%s", unknown("key", pair[0].Value, names))
			}
			fields[pair[0].Value] = resolve(pair[1]).Value
		}
		items = append(items, item{fields["spec"] + reasonMark + fields["reason"], r.origin(entry)})
	}
	return items, nil
}
