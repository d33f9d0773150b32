package console

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rivo/uniseg"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	barWidth  = 20
	eraseLine = "\r\x1b[K"
	// stepsPerSpec lets the bar move within one long spec.
	stepsPerSpec = 100
)

// progress is how far a run has come.
type progress struct {
	total, done, failed int
	// running is the text of the spec that has begun and not ended, if any.
	running string
	// part is how much of that spec is done, from 0 to 1, if it has said.
	part float64
}

// count gives "3/40". The total grows if more specs end than were announced.
func (p progress) count() string { return fmt.Sprintf("%d/%d", p.done, max(p.done, p.total)) }

// bar makes the text of the progress bar. It prints nothing, so that drawing and erasing are both in [Console.print].
type bar struct {
	terminal *os.File
	meter    *progressbar.ProgressBar
}

// newBar returns nil if there is nothing to count, or the file is not a terminal that can erase a line.
func newBar(file *os.File, total int) *bar {
	if total <= 0 || os.Getenv("TERM") == "dumb" || columnsOf(file) <= 0 {
		return nil
	}
	meter := progressbar.NewOptions(total*stepsPerSpec,
		progressbar.OptionSetWriter(io.Discard),
		progressbar.OptionSetWidth(barWidth),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(true),
		progressbar.OptionSetRenderBlankState(true),
	)
	return &bar{terminal: file, meter: meter}
}

// columnsOf is 0 unless the file is a terminal that somebody looks at: Open MPI gives its tasks one of no size, whatever it writes to.
func columnsOf(file *os.File) int {
	columns, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return columns
}

// line returns the bar, cut so that it never wraps: only the cursor's own line can be erased.
func (b *bar) line(p progress) string {
	steps := p.done*stepsPerSpec + int(p.part*stepsPerSpec)
	_ = b.meter.Set(min(steps, p.total*stepsPerSpec)) // it fails only past its end
	line := strings.TrimSpace(b.meter.String()) + " " + p.count()
	if p.failed > 0 {
		line += fmt.Sprintf(", %d failed", p.failed)
	}
	line += "  " + p.running
	return truncate(line, columnsOf(b.terminal)-1)
}

// truncate returns as much of the text as fits in so many columns of a terminal.
func truncate(text string, columns int) string {
	used := 0
	characters := uniseg.NewGraphemes(text)
	for characters.Next() {
		used += characters.Width()
		if used > columns {
			start, _ := characters.Positions()
			return text[:start]
		}
	}
	return text
}
