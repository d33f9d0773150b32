package pool

import (
	"maps"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
)

// note adds a message or an exit to what has been heard from its rank.
func (w *watch) note(event fixtures.Event) {
	r := &w.ranks[event.Rank]
	wasAwaited := r.isAwaited()
	if event.Exit != nil {
		w.noteExit(r, event.Exit)
	} else {
		w.noteReport(r, event.Message)
	}
	if wasAwaited && !r.isAwaited() {
		w.awaited--
	}
}

func (w *watch) noteExit(r *watchedRank, exit *fixtures.Exit) {
	if r.Done != nil && r.Done.Crashing {
		return
	}
	r.Exit = exit
	w.troubled = true
	w.crashed = true
}

func (w *watch) noteReport(r *watchedRank, message []byte) {
	report, err := protocol.Decode[protocol.Report](message)
	switch {
	case err != nil:
		w.noteFailure(r, &protocol.Failure{Message: "sent a message that the driver cannot read"})
	case report.Failure != nil:
		w.noteFailure(r, report.Failure)
	case report.Wrong != nil:
		r.Wrong = report.Wrong
	case report.Snapshot != nil:
		if r.Interrupted && r.Snapshot == nil {
			r.Snapshot = report.Snapshot
		}
	case report.Done != nil:
		r.Done = report.Done
		w.shareCapabilities(report.Done)
		w.noteProgress()
		w.noteSettingUp(r, false)
	case report.Waiting != nil:
		w.noteSettingUp(r, report.Waiting.SettingUp)
		if w.settingUp > 0 {
			r.heldUp = w.clock.Now()
		}
	default:
		w.noteProgress()
		r.lastProgress = w.lastProgress
		w.noteSettingUp(r, false)
	}
	if w.onBadNews != nil && (report.Failure != nil || report.Wrong != nil) && hasFailedOfItself(r.Observation) {
		w.onBadNews(w.heard())
	}
}

// hasFailedOfItself looks at one rank alone. When thousands fail for another's sake, a look at all of them for each would take minutes.
func hasFailedOfItself(o diagnose.Observation) bool {
	return diagnose.ExplainCutShort(diagnose.Evidence{Ranks: []diagnose.Observation{o}}) != nil
}

// shareCapabilities has devices that declare the same hold one set, since a set for each would be a third of the driver's memory.
func (w *watch) shareCapabilities(done *protocol.Done) {
	share := func(info *ccl.Info) {
		if maps.Equal(info.Capabilities, w.capabilities) {
			info.Capabilities = w.capabilities
		}
		w.capabilities = info.Capabilities
	}
	if done.Inventory != nil {
		for i := range done.Inventory.GPUs {
			share(&done.Inventory.GPUs[i])
		}
	} else if done.Identity != nil {
		share(&done.Identity.Info)
	}
}

func (w *watch) noteProgress() {
	now := w.clock.Now()
	w.longestSilence = max(w.longestSilence, now.Sub(w.lastProgress))
	w.lastProgress = now
}

func (w *watch) noteFailure(r *watchedRank, failure *protocol.Failure) {
	w.troubled = true
	if r.Snapshot != nil { // the failure is only the interrupt's doing
		return
	}
	r.Failure = failure
	if failure.Panic {
		w.crashed = true
	}
}

func (w *watch) noteSettingUp(r *watchedRank, settingUp bool) {
	if r.settingUp {
		w.settingUp--
	}
	if settingUp {
		w.settingUp++
	}
	r.settingUp = settingUp
}
