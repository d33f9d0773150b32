package engine

import (
	"bytes"
	"testing"
	"time"

	"github.com/allcheck/allcheck/fixtures"
)

// FuzzReports gives the driver whatever two ranks might send in turn, a message to a line. An empty line is an exit.
func FuzzReports(f *testing.F) {
	f.Add([]byte(`{"Done":{"Value":"AA=="}}` + "\n" + `{}` + "\n" + `{}` + "\n" + `{"Done":{"Crashing":true}}`))
	f.Add([]byte(`{"Fault":{"Message":"rank 0: wrong","Outline":[],"Remote":true}}` + "\n\n"))
	f.Add([]byte(`{"Snapshot":{"LastCall":"sync"}}` + "\n" + `{"Snapshot":{}}`))
	f.Add([]byte(`{"Waiting":{"SettingUp":true}}` + "\n" + `{"Waiting":{}}` + "\n" + `{"Done":{}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		w := &watch{limits: limits{time.Second, time.Minute}, ranks: make([]rankState, 2), unsettled: 2}
		for i, message := range bytes.Split(data, []byte("\n")) {
			event := fixtures.Event{Rank: i % 2, Message: message}
			if len(message) == 0 {
				event.Exit = &fixtures.Exit{Code: 1}
			}
			w.note(event)
		}
		if w.unsettled < 0 {
			t.Fatalf("%d ranks are left to wait for", w.unsettled)
		}
		if w.unsettled > 0 || w.failure("the run", nil, []string{"a spec"}) != nil {
			return
		}
		for rank, s := range w.ranks {
			if s.done == nil || s.fault != nil {
				t.Fatalf("rank %d passed, in the state %+v", rank, s)
			}
		}
	})
}
