package pool

import (
	"bytes"
	"testing"
	"time"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/timing"
)

// FuzzReports gives the driver whatever two ranks might send in turn, a message to a line. An empty line is an exit.
func FuzzReports(f *testing.F) {
	f.Add([]byte(`{"Done":{"Value":"AA=="}}` + "\n" + `{}` + "\n" + `{}` + "\n" + `{"Done":{"Crashing":true}}`))
	f.Add([]byte(`{"Failure":{"Message":"rank 0: wrong","Outline":[],"Remote":true}}` + "\n\n"))
	f.Add([]byte(`{"Snapshot":{"LastCall":"sync"}}` + "\n" + `{"Snapshot":{}}`))
	f.Add([]byte(`{"Waiting":{"SettingUp":true}}` + "\n" + `{"Waiting":{}}` + "\n" + `{"Done":{}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		w := newWatch(nil, 2, protocol.Limits{Timeout: time.Second, InitTimeout: time.Minute}, timing.Driver{})
		for i, message := range bytes.Split(data, []byte("\n")) {
			event := fixtures.Event{Rank: i % 2, Message: message}
			if len(message) == 0 {
				event.Exit = &fixtures.Exit{Code: 1}
			}
			w.note(event)
		}
		if w.awaited < 0 {
			t.Fatalf("%d ranks are left to wait for", w.awaited)
		}
		heard := []diagnose.Observation{w.ranks[0].Observation, w.ranks[1].Observation}
		if w.awaited > 0 || diagnose.Explain(diagnose.Evidence{Ranks: heard, Outline: []string{"a spec"}}) != nil {
			return
		}
		for rank, o := range heard {
			if o.Done == nil || o.Failure != nil {
				t.Fatalf("rank %d passed, in the state %+v", rank, o)
			}
		}
	})
}
