package driver

import (
	"fmt"
	"io"
	"time"

	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/timing"
)

// display is all that the driver prints. It drops write errors, since neither the status nor the reports depend on it.
type display struct {
	out          io.Writer
	failuresOnly bool
	// console is nil where Ginkgo shows the specs.
	console *console.Console
	// who and where are what has been printed of the suspects and of the reports.
	who, where string
	// lastProgress is when a log was last told how far a spec has come.
	lastProgress time.Time
}

func (d *display) openConsole(specs int) { d.console = console.New(d.out, specs, false) }

func (d *display) specStarted(text string) { d.console.Start(text) }

func (d *display) specEnded(spec report.Spec) {
	if d.console == nil {
		return
	}
	if spec.Failed() || !d.failuresOnly {
		d.console.Done(spec)
	}
	if !spec.Failed() && spec.Output != "" { // what it has added to its report, such as a benign incident
		d.say(spec.Text + ": " + spec.Output)
	}
}

// nodeFailed shows a suite-level node.
func (d *display) nodeFailed(node report.Spec) {
	if d.console != nil {
		d.console.Done(node)
	}
}

// say prints whole lines, of which parts may come from other hosts.
func (d *display) say(lines string) {
	var out io.Writer = cleaned{d.out}
	if d.console != nil {
		out = d.console
	}
	_, _ = io.WriteString(out, lines)
}

// sayOnConsole prints what Ginkgo would, if that were showing the specs.
func (d *display) sayOnConsole(lines string) {
	if d.console != nil {
		d.say(lines)
	}
}

// saySummary takes the progress bar away first.
func (d *display) saySummary(summary string, warnings []string) {
	if d.console != nil {
		d.console.Close()
	}
	d.say("\n" + summary + "\n")
	for _, warning := range warnings {
		d.say("WARNING: " + warning + "\n")
	}
}

// sayWhoAndWhere names the suspects and the folder of the reports, unless it has said just that already.
func (d *display) sayWhoAndWhere(suspects []report.Suspect, unblamed, folder string) {
	if who := console.Suspects(suspects, unblamed); who != d.who {
		d.say(who)
		d.who = who
	}
	if folder != "" && folder != d.where {
		d.say(fmt.Sprintf("report.json, junit.xml and report.html are in %s\n", folder))
		d.where = folder
	}
}

// cleaned keeps what ranks print from driving a terminal, or showing the token.
type cleaned struct{ out io.Writer }

func (c cleaned) Write(text []byte) (int, error) {
	_, err := io.WriteString(c.out, console.Clean(string(text)))
	return len(text), err
}

// showPartDone says how much of the running spec is done, from 0 to 1. A bar shows that every time, and a log now and then.
func (d *display) showPartDone(part float64, text string) {
	if d.console != nil && d.console.Advance(part, text) {
		return
	}
	if time.Since(d.lastProgress) >= timing.Default().Burn.LogInterval {
		d.lastProgress = time.Now()
		d.say(text + "\n")
	}
}
