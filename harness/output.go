package harness

import (
	"bytes"
	"io"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/formatter"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/internal/console"
)

// takeOverOutput shows a command's run on a console, unless it asks for Ginkgo's own account.
func (d *driver) takeOverOutput() {
	if d.result.Verbose {
		formatter.ColorableStdOut = d.out
		return
	}
	formatter.ColorableStdOut = io.Discard
	ginkgo.ReportBeforeSuite(func(suite ginkgo.Report) {
		d.console = console.New(d.out, suite.PreRunStats.SpecsThatWillRun, false)
	})
	ginkgo.ReportBeforeEach(func(spec ginkgo.SpecReport) {
		if !spec.State.Is(types.SpecStateSkipped | types.SpecStatePending) {
			d.console.Start(spec.FullText())
		}
	})
}

// say prints whole lines, of which parts may come from other hosts.
func (d *driver) say(lines string) {
	out := io.Writer(cleaned{d.out})
	if d.console != nil {
		out = d.console
	}
	_, _ = io.WriteString(out, lines) // neither the status nor the reports depend on it
}

// cleaned keeps what ranks print from driving a terminal, or showing the token.
type cleaned struct{ out io.Writer }

func (c cleaned) Write(text []byte) (int, error) {
	_, err := io.WriteString(c.out, console.Clean(string(text)))
	return len(text), err
}

// commented starts every line with "# ".
type commented struct {
	out     io.Writer
	midLine bool
}

func (c *commented) Write(text []byte) (int, error) {
	var all []byte
	for line := range bytes.Lines(text) {
		if !c.midLine {
			all = append(all, "# "[:min(len(line), 2)]...)
		}
		all, c.midLine = append(all, line...), !bytes.HasSuffix(line, []byte("\n"))
	}
	_, err := c.out.Write(all)
	return len(text), err
}
