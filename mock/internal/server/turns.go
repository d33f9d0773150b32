package server

import (
	"context"
	"time"

	"github.com/allcheck/allcheck/mock/internal/model"
)

// takeTurns has the hub's seed choose one thing after another, until ctx ends. It chooses only
// when the program is at rest, so that the same turns are on offer however fast its threads run.
func (h *Hub) takeTurns(ctx context.Context, rest *restDetector) {
	defer h.step(model.EndOrder{})
	isAtRest := false
	for ctx.Err() == nil {
		if !isAtRest {
			h.awaitRest(ctx, rest)
		}
		h.clearTurnSignal()
		result := h.step(model.NextTurn{})
		// Only a reply lets a thread run.
		isAtRest = result.taken && !result.resumedThread
		switch {
		case result.resumedThread:
			rest.newRound()
			h.pause()
		case !result.taken:
			select {
			case <-h.turnOffered:
			case <-ctx.Done():
			}
		}
	}
}

// awaitRest returns when the model has nothing in flight and no thread is on its way to a request, or else at the limit.
func (h *Hub) awaitRest(ctx context.Context, rest *restDetector) {
	deadline := rest.clock.Now().Add(h.timing.RestLimit)
	for ctx.Err() == nil && rest.clock.Now().Before(deadline) {
		h.mu.Lock()
		isBusy := h.model.Busy()
		pids, inHub := h.model.OrderedThreads()
		h.mu.Unlock()
		if !isBusy && rest.isAtRest(pids, inHub) {
			return
		}
		h.pause()
	}
}

// pause waits until a turn is offered, or it is time to look at the threads again.
func (h *Hub) pause() {
	select {
	case <-h.turnOffered:
	case <-time.After(h.timing.RestPoll):
	}
}

func (h *Hub) signalTurn() {
	select {
	case h.turnOffered <- struct{}{}:
	default:
	}
}

func (h *Hub) clearTurnSignal() {
	select {
	case <-h.turnOffered:
	default:
	}
}
