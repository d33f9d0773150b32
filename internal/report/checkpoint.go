package report

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Checkpointer keeps report.json up to date, with the verdict "partial", while a run goes on.
// Checkpointers with the same [Report.Run] and folder add to one file, even from several processes.
//
// A checkpoint that cannot be saved does not stop the run: the next one tries again, and Close and Finish return the error.
// Its methods may be called from any goroutine. Those of a nil Checkpointer do nothing.
type Checkpointer struct {
	folder folder
	timing timing.Report

	mu       sync.Mutex
	own      *Report     // what this process has added
	saved    lengths     // how much of own is in the file
	nextSave time.Time   // the earliest time for a save that is not urgent
	timer    *time.Timer // set while such a save is scheduled
	stopped  bool
	// unshared is the last checkpoint, if no other process had a part in it. While the file still holds it, there is nothing to merge.
	unshared []byte
}

// lengths are those of a report's growing lists.
type lengths struct{ specs, figures, pairs int }

// Begin writes the first checkpoint in dir, and removes the files of an earlier run. It fails if dir cannot be written.
// If start.Run is empty, the run is this process's alone.
func Begin(dir string, start Report) (*Checkpointer, error) {
	if err := CheckFolder(dir); err != nil {
		return nil, err
	}
	if start.Run == "" {
		start.Run = rand.Text()
	}
	c := &Checkpointer{folder: folderAt(dir), timing: timing.Default().Report, own: scrubbed(&start)}
	if err := c.save(); err != nil {
		return nil, err
	}
	return c, nil
}

// Add records a spec. A failure or a suspect is saved before it returns, and anything else soon.
func (c *Checkpointer) Add(spec Spec, marks ...Mark) {
	hasSuspects := slices.ContainsFunc(marks, func(mark Mark) bool { return len(mark.Suspects) > 0 })
	c.apply(func(r *Report) { r.Add(spec, marks...) }, spec.Failed() || hasSuspects)
}

// Update changes the report, as when the inventory grows, and saves it soon. It must not remove specs, figures or pairs.
func (c *Checkpointer) Update(change func(*Report)) { c.apply(change, false) }

func (c *Checkpointer) apply(change func(*Report), isUrgent bool) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return
	}
	change(c.own)
	if isUrgent {
		_ = c.save() // the next save tries again
	} else if c.timer == nil {
		c.timer = time.AfterFunc(time.Until(c.nextSave), c.saveWhenDue)
	}
}

func (c *Checkpointer) saveWhenDue() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = nil
	if !c.stopped {
		_ = c.save() // the next save tries again
	}
}

// Close saves what is not yet saved, and leaves the verdict to [Checkpointer.Finish] in another process.
// After Close or Finish it does nothing.
func (c *Checkpointer) Close() error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return nil
	}
	c.stop()
	return c.save()
}

// Finish stops the checkpoints and writes all three files from final, which must be complete:
// what was given to Add is not added to it. No checkpoint of the same run replaces it afterwards.
func (c *Checkpointer) Finish(final Report) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stop()
	final.Run = c.own.Run
	if final.Ended.IsZero() {
		final.Ended = time.Now()
	}
	return c.folder.write(&final)
}

// stop ends the checkpoints. The caller holds c.mu.
func (c *Checkpointer) stop() {
	c.stopped = true
	if c.timer != nil {
		c.timer.Stop()
	}
}

// save writes a checkpoint, and sets the time of the next. The caller holds c.mu.
func (c *Checkpointer) save() error {
	start := time.Now()
	err := c.folder.whileLocked(c.writeCheckpoint)
	rest := time.Duration(c.timing.CheckpointRestFactor) * time.Since(start)
	c.nextSave = time.Now().Add(max(c.timing.CheckpointInterval, rest))
	return err
}

func (c *Checkpointer) writeCheckpoint() error {
	checkpoint := c.own.published()
	ownLengths := lengths{specs: len(checkpoint.Specs), figures: len(checkpoint.Figures), pairs: len(checkpoint.Pairs)}

	isShared := false
	if !c.folder.holds(jsonName, c.unshared) {
		existing, err := Read(c.folder.dir)
		isShared = err == nil && existing.Run == checkpoint.Run
		switch {
		case !isShared:
			// Whatever is in the folder is an earlier run's.
			if err := errors.Join(c.folder.remove(junitName), c.folder.remove(htmlName)); err != nil {
				return err
			}
		case !existing.Ended.IsZero():
			return nil // another process has written this run's final report
		default:
			checkpoint.merge(existing, c.saved)
			checkpoint = checkpoint.published()
		}
	}

	checkpoint.Verdict = Partial
	checkpoint.ExitStatus = verdict.NoRun
	checkpoint.Ended = time.Time{}
	checkpoint.Reason = cmp.Or(checkpoint.Reason, "the run has not ended, or was cut short")
	content, err := checkpoint.json()
	if err != nil {
		return err
	}
	if err := c.folder.replace(jsonName, content); err != nil {
		return err
	}
	c.saved = ownLengths
	c.unshared = content
	if isShared {
		c.unshared = nil
	}
	return nil
}

// merge brings in what all the run's processes have saved, which includes the first part of each of r's own lists.
func (r *Report) merge(shared *Report, saved lengths) {
	r.Specs = slices.Concat(shared.Specs, r.Specs[saved.specs:])
	r.Figures = slices.Concat(shared.Figures, r.Figures[saved.figures:])
	r.Pairs = slices.Concat(shared.Pairs, r.Pairs[saved.pairs:])
	r.Hardware = r.Hardware || shared.Hardware
	r.Unblamed = cmp.Or(shared.Unblamed, r.Unblamed)
	r.Accuse(shared.Suspects...)
	if len(r.Inventory.Hosts) == 0 {
		r.Inventory = shared.Inventory
	}
}
