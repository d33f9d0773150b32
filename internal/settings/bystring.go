package settings

import (
	"strconv"
	"strings"
)

// Text returns a value as text. Read the field instead.
func (s *Settings) Text(key string) string { return s.Map()[key] }

// All is [Settings.Map].
func (s *Settings) All() map[string]string { return s.Map() }

// List returns a list's items, or nil for "auto". Read the field instead.
func (s *Settings) List(key string) []string {
	if text := s.Text(key); text != "" && text != Auto {
		return strings.Split(text, ",")
	}
	return nil
}

// Numbers returns a numeric value or list. Read the field instead.
func (s *Settings) Numbers(key string) []int {
	var numbers []int
	for _, text := range s.List(key) {
		n, _ := strconv.Atoi(text) // checked when it was set
		numbers = append(numbers, n)
	}
	return numbers
}
