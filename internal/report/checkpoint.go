package report

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/allcheck/allcheck/internal/verdict"
)

const (
	checkpointEvery = 500 * time.Millisecond
	// restFactor keeps the writing of a large report to a small share of the run's time.
	restFactor = 10
)

// Checkpointer keeps report.json up to date, with the verdict "partial", while a run goes on.
// Checkpointers with the same [Report.Run] and folder add to one file. A nil one does nothing.
// Its methods may be called from any goroutine.
type Checkpointer struct {
	dir string

	mu      sync.Mutex
	own     *Report
	saved   extent // how much of own is in the file
	due     time.Time
	timer   *time.Timer
	stopped bool
}

type extent struct{ specs, figures, pairs int }

// Begin writes the first checkpoint, and removes the files of an earlier run.
// If start.Run is empty, the run is this process's alone.
func Begin(dir string, start Report) (*Checkpointer, error) {
	if err := CheckFolder(dir); err != nil {
		return nil, err
	}
	start.Run = cmp.Or(start.Run, rand.Text())
	c := &Checkpointer{dir: dir, own: scrubbed(&start)}
	if err := c.save(); err != nil {
		return nil, err
	}
	return c, nil
}

// Add records a spec. A failure or a suspect is saved before it returns, and anything else soon.
func (c *Checkpointer) Add(spec Spec, marks ...Mark) {
	urgent := spec.Failed() || slices.ContainsFunc(marks, func(m Mark) bool { return len(m.Suspects) > 0 })
	c.change(urgent, func(r *Report) { r.Add(spec, marks...) })
}

// Update changes the report, as when the inventory grows, and saves it soon. It must not remove specs or figures.
func (c *Checkpointer) Update(change func(*Report)) { c.change(false, change) }

// A checkpoint that cannot be saved does not stop the run. The next one tries again, and Close and Finish say why not.
func (c *Checkpointer) change(urgent bool, change func(*Report)) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return
	}
	change(c.own)
	if urgent {
		_ = c.save()
	} else if c.timer == nil {
		c.timer = time.AfterFunc(time.Until(c.due), func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.timer = nil; !c.stopped {
				_ = c.save()
			}
		})
	}
}

// Close saves what is not yet saved, and leaves the verdict to [Checkpointer.Finish] in another process.
// After Finish it does nothing.
func (c *Checkpointer) Close() error { return c.stop(c.save) }

// Finish stops the checkpoints and writes all three files from final, which must be complete:
// what was given to Add is not added to it. No checkpoint of the same run replaces it afterwards.
func (c *Checkpointer) Finish(final Report) error {
	if c == nil {
		return nil
	}
	_ = c.stop(func() error { return nil })
	final.Run = c.own.Run
	if final.Ended.IsZero() {
		final.Ended = time.Now()
	}
	return Write(c.dir, &final)
}

func (c *Checkpointer) stop(last func() error) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return nil
	}
	if c.stopped = true; c.timer != nil {
		c.timer.Stop()
	}
	return last()
}

func (c *Checkpointer) save() error {
	start := time.Now()
	defer func() { c.due = time.Now().Add(max(checkpointEvery, restFactor*time.Since(start))) }()
	return inFolder(c.dir, func() error {
		r := c.own.published()
		whole := extent{len(r.Specs), len(r.Figures), len(r.Pairs)}
		if shared, err := Read(c.dir); err != nil || shared.Run != r.Run {
			if err := errors.Join(remove(c.dir, junitName), remove(c.dir, htmlName)); err != nil {
				return err
			}
		} else if !shared.Ended.IsZero() {
			return nil
		} else {
			r.merge(shared, c.saved)
		}
		r.Verdict, r.ExitStatus, r.Ended = Partial, verdict.NoRun, time.Time{}
		r.Reason = cmp.Or(r.Reason, "the run has not ended, or was cut short")
		if err := replace(c.dir, jsonName, r.json); err != nil {
			return err
		}
		c.saved = whole
		return nil
	})
}

// merge brings in what all the run's processes have saved, which includes the first part of r's own.
func (r *Report) merge(shared *Report, saved extent) {
	r.Specs = slices.Concat(shared.Specs, r.Specs[saved.specs:])
	r.Figures = slices.Concat(shared.Figures, r.Figures[saved.figures:])
	r.Pairs = slices.Concat(shared.Pairs, r.Pairs[saved.pairs:])
	r.Hardware = r.Hardware || shared.Hardware
	r.Unblamed = cmp.Or(shared.Unblamed, r.Unblamed)
	r.Accuse(shared.Suspects...)
	if len(r.Inventory.Hosts) == 0 {
		r.Inventory = shared.Inventory
	}
	*r = *r.published()
}
