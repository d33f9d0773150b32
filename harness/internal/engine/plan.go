package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/settings"
)

var defaultSizes = []int{1, 2, 3, 4}

// Plan returns the worlds that the settings ask for, among the backends that the suite has.
func Plan(s *settings.Settings, backends []ccl.Backend) ([]World, error) {
	var known, automatic []string
	for _, backend := range backends {
		if backend.Name == "" || backend.Open == nil || slices.Contains(known, backend.Name) {
			return nil, fmt.Errorf("backend %q needs a Name of its own and an Open", backend.Name)
		}
		if known = append(known, backend.Name); !backend.OnRequest {
			automatic = append(automatic, backend.Name)
		}
	}
	if len(known) == 0 {
		return nil, errors.New("the suite has no backend: pass one to harness.Run, such as mock.Backend()")
	}
	if err := s.CheckBackends(known); err != nil {
		return nil, err
	}
	names, sizes := s.List("backends"), s.Numbers("ranks")
	if names == nil {
		if names = automatic; names == nil {
			names = known
		}
	}
	if sizes == nil {
		sizes = defaultSizes
	}
	var worlds []World
	for _, name := range names {
		for _, size := range sizes {
			worlds = append(worlds, World{Backend: name, Size: size})
		}
	}
	return worlds, nil
}
