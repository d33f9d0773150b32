package server

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/model"
)

// A socket's deferred calls take the lock as the panic unwinds.
func TestAPanicOfTheModelLeavesTheLockFree(t *testing.T) {
	g, hub := NewWithT(t), New(model.Config{}, timing.Default().Hub)
	g.Expect(func() { hub.step(model.WorkDone{Work: nil}) }).To(Panic())
	g.Expect(hub.mu.TryLock()).To(BeTrue())
}
