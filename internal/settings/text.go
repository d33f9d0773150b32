package settings

import "maps"

// Map returns each setting that has a value, by its key's name, as the environment would give it.
// This is the form that report.json and the exported API have.
func (s *Settings) Map() map[string]string {
	texts := map[string]string{}
	for _, key := range s.keys() {
		text := key.value.text()
		wasEmptied := key.value.isList() && s.Origins[key.Name] != nil // a replay must still override the file's list
		if text == "" && (key.Default == Auto || wasEmptied) {
			text = Auto
		}
		if text != "" {
			texts[key.Name] = text
		}
	}
	return texts
}

// FromMap undoes [Settings.Map], for code that the exported API hands text, such as a backend.
// A key that is missing or blank has its default, and one that is unknown is ignored. Paths are taken as they are.
// Several known failures come back as one, since their text does not show where each ends.
func FromMap(texts map[string]string) (*Settings, error) {
	return Default().With(texts)
}

// FromLookup is [FromMap] for texts that are handed out one key at a time, as a spec's are.
func FromLookup(textOf func(name string) string) (*Settings, error) {
	texts := map[string]string{}
	for _, key := range Keys {
		texts[key.Name] = textOf(key.Name)
	}
	return FromMap(texts)
}

// With returns a copy in which the settings that texts has, by their keys' names, are replaced as [FromMap] would read them.
func (s *Settings) With(texts map[string]string) (*Settings, error) {
	changed := *s
	changed.Origins = maps.Clone(s.Origins)
	for _, key := range changed.keys() {
		if err := changed.set(key, given{text: texts[key.Name]}); err != nil {
			return nil, err
		}
	}
	return &changed, nil
}
