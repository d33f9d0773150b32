package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/verdict"
)

// ReadCheckpoint decodes what [Checkpointer.Copy] has handed out.
func ReadCheckpoint(content []byte) (*Report, error) {
	var r Report
	if err := json.Unmarshal(content, &r); err != nil {
		return nil, fmt.Errorf("reading the first host's checkpoint: %w", err)
	}
	return &r, nil
}

// TakeOver ends, in dir, the reports of a run whose writer has been lost, and returns what the folder then holds.
// It adds the reason and the suspects to the checkpoint, or to the folder's own if that is of the same run, since that is no older.
//
// It leaves the run's final report alone, if there is one. Should the writer be alive after all, its [Checkpointer.Finish] has the last word.
func TakeOver(dir string, checkpoint *Report, reason string, suspects []Suspect) (*Report, error) {
	f := folderAt(dir)
	latest := checkpoint
	err := f.whileLocked(func() error {
		if saved, err := f.read(); err == nil && saved.Run == checkpoint.Run {
			latest = saved
		}
		if !latest.Ended.IsZero() {
			return nil
		}
		latest = latest.cutShort(reason, suspects).published()
		pagesErr := f.renderPages(latest)
		jsonErr := f.render(jsonName, latest.json)
		return errors.Join(pagesErr, jsonErr)
	})
	return latest, err
}

// cutShort returns the final report of a run of which r is the last checkpoint.
func (r Report) cutShort(reason string, suspects []Suspect) *Report {
	ledger := *cmp.Or(r.Ledger, &Ledger{})
	ledger.Findings = append(slices.Clip(ledger.Findings), Finding{ExitStatus: verdict.NoRun, Message: reason})
	r.Ledger = &ledger
	r.Specs = slices.Concat(r.Specs, r.unendedFailures())
	r.Suspects = slices.Clone(r.Suspects)
	r.Accuse(suspects...)
	r.markPartial()
	r.Reason = r.troubleOutsideSpecs()
	r.Ended = time.Now()
	return &r
}
