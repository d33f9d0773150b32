package settings

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// shape is how a value is laid out in text and in YAML.
type shape int

const (
	singleShape shape = iota
	switchShape
	// pathShape is a path, which may be relative to the file that gives it.
	pathShape
	// pathOrNameShape is a path too, but a name with no slash is left to be searched for.
	pathOrNameShape
	listShape
	// mappingShape is a list of NAME=VALUE, which YAML may give as a mapping.
	mappingShape
	knownFailuresShape
)

// value joins a field of [Settings] to its text. A value is a sequence of items, of which all but lists have one.
type value struct {
	// field is the field's address.
	field   any
	shape   shape
	choices []string
	// normalise checks an item, and returns its usual spelling.
	normalise func(item string) (string, error)
	// store replaces the field with items that normalise has returned.
	store func(items []string)
	// text returns the field as the environment would give it, or "" if it has no value.
	text func() string
}

// single binds a field that holds one item.
func single[T any](field *T, syntax syntax[T]) value {
	return value{
		field:     field,
		choices:   syntax.choices,
		normalise: syntax.normalise,
		store:     func(items []string) { *field = syntax.parseNormal(items[0]) },
		text:      func() string { return syntax.format(*field) },
	}
}

// list binds a field that holds any number of items. "auto" empties it.
func list[T any](field *[]T, syntax syntax[T]) value {
	return value{
		field:     field,
		shape:     listShape,
		choices:   syntax.choices,
		normalise: syntax.normalise,
		store: func(items []string) {
			*field = nil
			for _, item := range items {
				*field = append(*field, syntax.parseNormal(item))
			}
		},
		text: func() string {
			items := make([]string, len(*field))
			for i, item := range *field {
				items[i] = syntax.format(item)
			}
			return strings.Join(items, ",")
		},
	}
}

func onOff(field *bool) value        { return single(field, boolean).as(switchShape) }
func path(field *string) value       { return single(field, anyText).as(pathShape) }
func pathOrName(field *string) value { return single(field, anyText).as(pathOrNameShape) }

func mapping[T any](field *[]T, syntax syntax[T]) value { return list(field, syntax).as(mappingShape) }

func knownFailureList(field *[]KnownFailure) value {
	return list(field, knownFailure).as(knownFailuresShape)
}

func (v value) as(shape shape) value {
	v.shape = shape
	return v
}

// isList reports whether commas and spaces separate the value's items, and "auto" stands for none.
func (v value) isList() bool { return v.shape == listShape || v.shape == mappingShape }

// split returns the items in a text, or nil if it is blank.
func (v value) split(text string) []string {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil
	}
	if v.shape == knownFailuresShape && !strings.Contains(text, reasonMark) {
		return strings.Split(text, ",")
	}
	if v.isList() {
		isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
		if items := strings.FieldsFunc(text, isSeparator); len(items) > 0 {
			return items
		}
	}
	return []string{text}
}

// given is a text as the user wrote it, which may hold several items.
type given struct {
	text string
	// origin is "ginkgo.yml:3", a variable's name or a flag. It is empty for a default, and for text from [Settings.Map].
	origin string
}

var errLongList = fmt.Errorf("a list has at most %d items", maxItems)

// set checks the texts, and replaces the key's field with their items, each once. Blank texts change nothing.
// The key must be bound to s.
func (s *Settings) set(key Key, texts ...given) error {
	var items, origins []string
	count := 0
	for _, from := range texts {
		for _, item := range key.value.split(from.text) {
			count++
			if count > maxRepeatedItems {
				return invalidValue(from.origin, key, errLongList)
			}
			item, err := key.normalise(item)
			if err != nil {
				return invalidValue(from.origin, key, err)
			}
			if slices.Contains(items, item) {
				continue
			}
			if len(items) == maxItems {
				return invalidValue(from.origin, key, errLongList)
			}
			items = append(items, item)
			origins = append(origins, from.origin)
		}
	}
	if len(items) == 0 {
		return nil
	}
	if i := slices.Index(items, Auto); i >= 0 && key.value.isList() {
		if len(items) > 1 {
			return invalidValue(origins[i], key, fmt.Errorf("%q cannot be listed with other values", Auto))
		}
		items = nil
	}
	key.value.store(items)
	s.setOrigins(key, origins)
	return nil
}

func (k Key) normalise(item string) (string, error) {
	if k.value.isList() && strings.EqualFold(item, Auto) {
		return Auto, nil
	}
	return k.value.normalise(item)
}

// syntax is how one item is written.
type syntax[T any] struct {
	// parse fails with what is wanted, in words for the user.
	parse func(text string) (T, error)
	// format returns text that parse takes, or "" for the item that stands for no value.
	format  func(item T) string
	choices []string
}

func (x syntax[T]) normalise(text string) (string, error) {
	item, err := x.parse(text)
	if err != nil {
		return "", err
	}
	return x.format(item), nil
}

// parseNormal parses what normalise has returned, which cannot fail.
func (x syntax[T]) parseNormal(text string) T {
	item, err := x.parse(text)
	if err != nil {
		panic(fmt.Sprintf("settings: a syntax refuses its own text %q: %v", text, err))
	}
	return item
}

// optional is the syntax of an item whose zero is a value like any other, so that nil must stand for none.
func optional[T any](of syntax[T]) syntax[*T] {
	return syntax[*T]{
		parse: func(text string) (*T, error) {
			item, err := of.parse(text)
			return &item, err
		},
		format: func(item *T) string {
			if item == nil {
				return ""
			}
			return of.format(*item)
		},
	}
}
