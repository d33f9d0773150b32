// Package console shows a run as it goes on: a progress bar on a terminal, and plain lines in a log.
package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Console prints each spec's outcome, and whatever else is written to it, without mixing lines or spoiling the bar.
// It is safe for use by several goroutines.
type Console struct {
	out     io.Writer
	verbose bool

	mu         sync.Mutex
	bar        *bar // nil in a log, and after Close
	progress   progress
	unfinished string // the last line given to Write, until its end comes
}

// New returns a console for a run of total specs. It has a bar only if out is a terminal.
// A verbose one has no bar, and prints every spec with its output.
func New(out io.Writer, total int, verbose bool) *Console {
	c := &Console{out: out, verbose: verbose, progress: progress{total: total}}
	if file, isFile := out.(*os.File); isFile && !verbose {
		c.bar = newBar(file, total)
	}
	return c
}

// Start says that a spec has begun. Only the bar shows it.
func (c *Console) Start(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress.running = cleanLine(text)
	c.print("")
}

// Advance says how much of the running spec is done, from 0 to 1, and in a few words. It reports whether a bar shows that.
func (c *Console) Advance(part float64, text string) (isShown bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress.running = cleanLine(text)
	c.progress.part = min(max(part, 0), 1)
	c.print("")
	return c.bar != nil
}

// Done says what became of a spec. A failure is printed whole, with its output and the command that replays it.
// A log also gets a line for each other spec that checked something.
func (c *Console) Done(spec report.Spec) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress.running = ""
	c.progress.part = 0
	c.progress.done++
	if spec.Failed() {
		c.progress.failed++
	}
	c.print(c.describe(spec))
}

// describe returns the lines, if any, that this console prints for a spec which has just ended.
func (c *Console) describe(spec report.Spec) string {
	count, text := c.progress.count(), cleanLine(spec.Text)
	if spec.Failed() {
		return fmt.Sprintf("\n[%s] %s: %s\n%s\n", count, strings.ToUpper(string(spec.Outcome)), text, details(spec))
	}
	line := fmt.Sprintf("[%s] %s: %s (%.2f s)\n", count, spec.Outcome, text, spec.Seconds)
	hasRun := spec.Outcome == verdict.Passed || spec.Outcome == verdict.KnownFailure || spec.Outcome == verdict.KnownDefect
	switch {
	case c.verbose:
		return line + details(spec)
	case c.bar == nil && hasRun:
		return line
	default:
		return ""
	}
}

// details returns the indented lines that follow a spec's own.
func details(spec report.Spec) string {
	var text string
	if spec.Message != "" {
		text += indent(spec.Message, "  ")
	}
	if strings.TrimSpace(spec.Output) != "" {
		text += "  output:\n" + indent(spec.Output, "    ")
	}
	if spec.Failed() && spec.Replay != "" {
		text += indent("replay: "+spec.Replay, "  ")
	}
	return text
}

// Write prints text above the bar, a whole line at a time, and after [Clean]. It never fails.
func (c *Console) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pending := c.unfinished + string(text)
	end := strings.LastIndexByte(pending, '\n') + 1
	c.unfinished = pending[end:]
	if end > 0 {
		c.print(Clean(pending[:end]))
	}
	return len(text), nil
}

// Close takes the bar away, and prints any unfinished line. Whatever is written afterwards is printed as in a log.
func (c *Console) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != nil {
		c.bar = nil
		c.print(eraseLine)
	}
	if c.unfinished != "" {
		c.print(Clean(c.unfinished) + "\n")
		c.unfinished = ""
	}
}

// print prints whole lines, which may be none, and draws the bar again below them. The caller holds c.mu.
func (c *Console) print(lines string) {
	if c.bar != nil {
		lines = eraseLine + lines + c.bar.line(c.progress)
	}
	if lines != "" {
		_, _ = io.WriteString(c.out, lines) // the exit status and the reports do not depend on it
	}
}
