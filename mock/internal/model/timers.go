package model

import (
	"slices"
	"sort"
	"time"
)

// timer is something that the model will do at a deadline, unless it is stopped first.
type timer struct {
	deadline time.Time
	fire     func()
}

// after calls fire in the first [TimerFired] step that is at least delay from now. Equal deadlines fire in the order of their setting.
func (m *Model) after(delay time.Duration, fire func()) *timer {
	t := &timer{deadline: m.now.Add(delay), fire: fire}
	position := sort.Search(len(m.timers), func(i int) bool { return m.timers[i].deadline.After(t.deadline) })
	m.timers = slices.Insert(m.timers, position, t)
	return t
}

// stopTimer does nothing if the timer is nil, or has fired.
func (m *Model) stopTimer(t *timer) {
	if t != nil {
		m.timers = without(m.timers, t)
	}
}

func (m *Model) fireTimers() {
	for len(m.timers) > 0 && !m.timers[0].deadline.After(m.now) {
		due := m.timers[0]
		m.timers = slices.Delete(m.timers, 0, 1)
		due.fire()
		m.startRunnable()
	}
}

// without removes the item from the list, in place, if it is there.
func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
