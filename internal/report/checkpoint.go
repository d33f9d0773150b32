package report

import (
	"cmp"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Checkpointer keeps the reports up to date, with the verdict "partial", while a run goes on.
// Checkpointers with the same [Report.Run] and folder add to one set of files, even from several processes.
//
// A checkpoint that cannot be saved does not stop the run: the next one tries again, and Close and Finish return the error.
// Its methods may be called from any goroutine. Those of a nil Checkpointer do nothing.
type Checkpointer struct {
	folder folder
	timing timing.Report
	run    string
	source func() Report

	mu         sync.Mutex
	saved      lengths     // how much of the source's lists is in the file
	nextSave   time.Time   // the earliest time for a save that is not urgent
	pagesSaved time.Time   // when the other two files were last written
	timer      *time.Timer // set while such a save is scheduled
	stopped    bool
	// unshared is the last checkpoint, if no other process had a part in it. While the file still holds it, there is nothing to merge.
	unshared []byte
	// copyTo, if set, is given each checkpoint.
	copyTo func(content []byte)
}

// lengths are those of a report's growing lists.
type lengths struct{ specs, figures, pairs, findings int }

// Begin replaces an earlier run's three files in dir with a first checkpoint. It fails if dir cannot be written.
//
// The source returns what this process has to report so far, and may only add to its specs, figures, pairs and findings.
// If its Run is empty, the run is this process's alone.
func Begin(dir string, source func() Report) (*Checkpointer, error) {
	if err := CheckFolder(dir); err != nil {
		return nil, err
	}
	c := &Checkpointer{folder: folderAt(dir), timing: timing.Default().Report, run: cmp.Or(source().Run, rand.Text()), source: source}
	if err := c.save(allFiles); err != nil {
		return nil, err
	}
	return c, nil
}

// Copy gives take the content of the latest checkpoint, and then of each later one. That must neither block nor change the content.
func (c *Checkpointer) Copy(take func(content []byte)) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.copyTo = take
	if c.unshared != nil {
		take(c.unshared)
	}
}

// SaveNow writes all three files before it returns. It is for a failure or a suspect.
func (c *Checkpointer) SaveNow() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.stopped {
		_ = c.save(allFiles) // the next save tries again
	}
}

// SaveSoon has report.json brought up to date within the interval between checkpoints.
func (c *Checkpointer) SaveSoon() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.stopped && c.timer == nil {
		c.timer = time.AfterFunc(time.Until(c.nextSave), c.saveWhenDue)
	}
}

func (c *Checkpointer) saveWhenDue() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = nil
	files := jsonOnly
	if time.Since(c.pagesSaved) > c.timing.PagesInterval {
		files = allFiles
	}
	if !c.stopped {
		_ = c.save(files) // the next save tries again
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
	return c.save(jsonOnly)
}

// Finish stops the checkpoints and writes all three files from final. No checkpoint of the same run replaces it afterwards.
func (c *Checkpointer) Finish(final Report) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stop()
	final.Run = c.run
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

// extent says which files a checkpoint is written to.
type extent int

const (
	jsonOnly extent = iota
	allFiles
)

// save writes a checkpoint, and sets the time of the next. The caller holds c.mu.
func (c *Checkpointer) save(files extent) error {
	start := time.Now()
	err := c.folder.whileLocked(func() error { return c.writeCheckpoint(files) })
	rest := time.Duration(c.timing.CheckpointRestFactor) * time.Since(start)
	c.nextSave = time.Now().Add(max(c.timing.CheckpointInterval, rest))
	return err
}

func (c *Checkpointer) writeCheckpoint(files extent) error {
	checkpoint := new(c.source()).published()
	checkpoint.Run = c.run
	checkpoint.Ledger = cmp.Or(checkpoint.Ledger, &Ledger{})
	ownLengths := lengths{
		specs:    len(checkpoint.Specs),
		figures:  len(checkpoint.Figures),
		pairs:    len(checkpoint.Pairs),
		findings: len(checkpoint.Ledger.Findings),
	}

	isShared := false
	if !c.folder.holds(jsonName, c.unshared) {
		existing, err := c.folder.read()
		isShared = err == nil && existing.Run == checkpoint.Run
		switch {
		case !isShared: // whatever is in the folder is an earlier run's
			files = allFiles
		case !existing.Ended.IsZero():
			return nil // another process has written this run's final report
		default:
			checkpoint.merge(existing, c.saved)
			checkpoint = checkpoint.published()
		}
	}

	checkpoint.markPartial()
	var pagesErr error
	if files == allFiles {
		pagesErr = c.folder.renderPages(checkpoint)
		c.pagesSaved = time.Now()
	}
	content, err := checkpoint.json()
	if err != nil {
		return err
	}
	if c.copyTo != nil {
		c.copyTo(content)
	}
	if err := c.folder.replace(jsonName, content); err != nil {
		return err
	}
	c.saved = ownLengths
	c.unshared = content
	if isShared {
		c.unshared = nil
	}
	return pagesErr
}

// markPartial gives a checkpoint the verdict that it would deserve if the run were killed now.
func (r *Report) markPartial() {
	r.Verdict = Partial
	r.Ended = time.Time{}
	r.Reason = joinNonEmpty("\n", "the run has not ended, or was cut short", r.troubleOutsideSpecs())
	r.ExitStatus = verdict.NoRun
	if slices.ContainsFunc(r.Ledger.Findings, func(f Finding) bool { return f.ExitStatus == verdict.Fail }) {
		r.ExitStatus = verdict.Fail
	}
}

// troubleOutsideSpecs has a line or more for each finding that is no spec's.
func (r *Report) troubleOutsideSpecs() string {
	var messages []string
	for _, finding := range r.findingsOutsideSpecs() {
		messages = append(messages, finding.Message)
	}
	return joinNonEmpty("\n", messages...)
}

// merge brings in what all the run's processes have saved, which includes the first part of each of r's own lists.
func (r *Report) merge(shared *Report, saved lengths) {
	r.Specs = slices.Concat(shared.Specs, r.Specs[saved.specs:])
	r.Figures = slices.Concat(shared.Figures, r.Figures[saved.figures:])
	r.Pairs = slices.Concat(shared.Pairs, r.Pairs[saved.pairs:])
	if shared.Ledger != nil {
		r.Ledger.Findings = slices.Concat(shared.Ledger.Findings, r.Ledger.Findings[saved.findings:])
	}
	r.Hardware = r.Hardware || shared.Hardware
	r.Unblamed = cmp.Or(shared.Unblamed, r.Unblamed)
	r.Accuse(shared.Suspects...)
	if len(r.Inventory.Hosts) == 0 {
		r.Inventory = shared.Inventory
	}
}
