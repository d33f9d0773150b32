package server

import "github.com/allcheck/allcheck/mock/internal/model"

// Suite is [model.Model.Suite].
func (h *Hub) Suite() model.Suite {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.model.Suite()
}

// Notes is [model.Model.Notes].
func (h *Hub) Notes() model.Notes {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.model.Notes()
}
