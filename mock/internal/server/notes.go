package server

import "github.com/allcheck/allcheck/internal/finding"

// Notes is [model.Model.Notes].
func (h *Hub) Notes() finding.Notes {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.model.Notes()
}
