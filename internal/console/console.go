// Package console shows a run as it goes on: a progress bar on a terminal, and plain lines in a log.
package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/rivo/uniseg"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

const (
	barWidth  = 20
	eraseLine = "\r\x1b[K"
)

// Console is safe for use by several goroutines.
type Console struct {
	out     io.Writer
	verbose bool
	// columns is nil in a log.
	columns func() int

	mu                  sync.Mutex
	bar                 *progressbar.ProgressBar
	current             string
	total, done, failed int
	unfinished          string // the last line given to Write, until its end comes
}

// New returns a console for a run of total specs. A verbose one has no bar, and prints every spec with its output.
func New(out io.Writer, total int, verbose bool) *Console {
	c := &Console{out: out, total: total, verbose: verbose}
	if file, ok := out.(*os.File); ok && !verbose && total > 0 && os.Getenv("TERM") != "dumb" && widthOf(file) > 0 {
		c.columns = func() int { return widthOf(file) }
		// The bar is only asked for its text, so that drawing and erasing it are in one place.
		c.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(io.Discard), progressbar.OptionSetWidth(barWidth),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true), progressbar.OptionSetRenderBlankState(true))
	}
	return c
}

// widthOf is 0 unless the file is a terminal that somebody looks at: Open MPI gives its tasks one of no size, whatever it writes to.
func widthOf(file *os.File) int {
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}

// Start says that a spec has begun.
func (c *Console) Start(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = cleanLine(text)
	c.print("")
}

// Done says what became of a spec. A failure is printed whole, with its output and the command that replays it.
func (c *Console) Done(spec report.Spec) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done, c.current = c.done+1, ""
	if c.bar != nil {
		_ = c.bar.Set(min(c.done, c.total)) // it fails only past its end
	}
	count := fmt.Sprintf("[%d/%d]", c.done, max(c.done, c.total))
	line := fmt.Sprintf("%s %s: %s (%.2f s)\n", count, spec.Outcome, cleanLine(spec.Text), spec.Seconds)
	switch {
	case spec.Failed():
		c.failed++
		c.print(fmt.Sprintf("\n%s %s: %s\n%s\n", count, strings.ToUpper(string(spec.Outcome)), cleanLine(spec.Text), details(spec)))
	case c.verbose:
		c.print(line + details(spec))
	case c.bar == nil && (spec.Outcome == verdict.Passed || spec.Outcome == verdict.KnownFailure || spec.Outcome == verdict.KnownDefect):
		c.print(line)
	default:
		c.print("")
	}
}

func details(spec report.Spec) string {
	var text string
	if spec.Message != "" {
		text += indent(spec.Message, "  ")
	}
	if strings.TrimSpace(spec.Output) != "" {
		text += "  output:\n" + indent(spec.Output, "    ")
	}
	if spec.Failed() && spec.Replay != "" && !strings.Contains(spec.Message, spec.Replay) {
		text += indent("replay: "+spec.Replay, "  ")
	}
	return text
}

// Write prints text above the bar, a whole line at a time, and after [Clean].
func (c *Console) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := c.unfinished + string(text)
	end := strings.LastIndexByte(all, '\n') + 1
	if c.unfinished = all[end:]; end > 0 {
		c.print(Clean(all[:end]))
	}
	return len(text), nil
}

// Close takes the bar away. Whatever is written afterwards is printed as in a log.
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

func (c *Console) print(lines string) {
	if c.bar != nil {
		lines = eraseLine + lines + c.barLine()
	}
	if lines != "" {
		_, _ = io.WriteString(c.out, lines) // the exit status and the reports do not depend on it
	}
}

// barLine never wraps, since only the cursor's own line can be erased.
func (c *Console) barLine() string {
	line := fmt.Sprintf("%s %d/%d", strings.TrimSpace(c.bar.String()), c.done, max(c.done, c.total))
	if c.failed > 0 {
		line += fmt.Sprintf(", %d failed", c.failed)
	}
	line += "  " + c.current
	room := c.columns() - 1
	for clusters := uniseg.NewGraphemes(line); clusters.Next(); {
		if room -= clusters.Width(); room < 0 {
			end, _ := clusters.Positions()
			return line[:end]
		}
	}
	return line
}
