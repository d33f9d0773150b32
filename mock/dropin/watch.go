package dropin

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"time"

	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/mock/internal/hub"
)

const (
	tick = 50 * time.Millisecond
	// linger is how long a program may go on after a mistake before that is told. Most exit first, and it is then told only once.
	linger = time.Second
	// termGrace is how long a process has between being asked to end and being killed.
	termGrace = 2 * time.Second
)

// watch sees to it that a program which the mock has stopped, or would stop, does not hang outside the mock instead.
type watch struct {
	hub *hub.Hub
	cmd *exec.Cmd
	// mark is in the environment of every process that could call the hub.
	mark string
	// root is the program's process, until that has ended.
	root int

	pulse      hub.Pulse
	quietSince time.Time
	// sleepers is what the last look saw, if every thread was waiting.
	sleepers map[proc.Thread]int
	// told counts the findings that have been printed, and untoldSince is the age of the next.
	told        int
	untoldSince time.Time
	// final holds the findings from before the program was cut short, which makes more.
	final    []error
	cutShort bool
}

// run is cmd.Run, except that it also waits for ranks that outlive the program's own process.
func (w *watch) run(ctx context.Context) (ended error) {
	if err := w.cmd.Start(); err != nil {
		return err
	}
	w.root, w.quietSince, w.untoldSince = w.cmd.Process.Pid, time.Now(), time.Now()
	exited, interrupted, ticks := make(chan error), ctx.Done(), time.NewTicker(tick)
	defer ticks.Stop()
	go func() { exited <- w.cmd.Wait() }()
	for w.root != 0 || !w.cutShort && len(w.hub.Pulse().Processes) > 0 {
		select {
		case ended = <-exited:
			w.root = 0
			ticks.Reset(tick / 10) // the hub is about to notice
		case <-interrupted:
			w.freeze()
			interrupted = nil
		case <-ticks.C:
			w.look()
		}
	}
	if ctx.Err() != nil {
		w.end()
	}
	return ended
}

func (w *watch) look() {
	before := w.pulse
	w.pulse = w.hub.Pulse()
	mistakes := withoutLeaks(w.hub.Findings())
	if w.cutShort {
		return
	}
	if w.tell(mistakes); w.pulse.Beats != before.Beats {
		w.quietSince, w.sleepers = time.Now(), nil
		return
	}
	// The threads are not all seen at one instant, so it takes two looks between which none has run.
	earlier := w.sleepers
	if w.sleepers = nil; len(w.pulse.Waiting) > 0 || len(mistakes) > 0 {
		w.sleepers = w.allAsleep()
	}
	stuck := earlier != nil && maps.Equal(earlier, w.sleepers)
	silent := len(w.pulse.Waiting) == 0 && len(w.pulse.Processes) > 0 && time.Since(w.quietSince) > w.hub.Timeout
	switch {
	case stuck && len(w.pulse.Waiting) > 0:
		w.hub.BreakStall(w.pulse)
	case stuck:
		w.say("ending the program, whose threads all wait for each other after the mistake")
		w.end()
	case silent && len(mistakes) > 0:
		w.say(fmt.Sprintf("ending the program, which has made no call for %s after the mistake", w.hub.Timeout))
		w.end()
	case silent && w.root == 0:
		w.hub.Abandon(fmt.Sprintf("was still running, and had made no call for %s, after the program had exited", w.hub.Timeout))
		w.end()
	}
}

func (w *watch) tell(mistakes []error) {
	if len(mistakes) == w.told {
		w.untoldSince = time.Now()
	} else if time.Since(w.untoldSince) > linger {
		for _, mistake := range finding.Fold(mistakes[w.told:]) {
			w.say(mistake.Error())
		}
		w.told = len(mistakes)
	}
}

// say writes only to a file, since any other writer belongs to the goroutine that copies the program's output.
func (w *watch) say(text string) {
	if stderr, ok := w.cmd.Stderr.(*os.File); ok {
		fmt.Fprintln(stderr, "allcheck mock:", text)
	}
}

// allAsleep returns how often each thread has slept, if every one waits in the hub or for another. The quick half goes first.
func (w *watch) allAsleep() map[proc.Thread]int {
	sleeps := map[proc.Thread]int{}
	for _, t := range w.pulse.Waiting {
		sleeps[t] = 0
	}
	allWait := func(pids []int) bool {
		for _, pid := range pids {
			for _, t := range proc.Threads(pid) {
				if _, seen := sleeps[t]; seen {
					continue
				}
				if sleeps[t] = t.Sleeps(); !t.NeedsOthers() {
					return false
				}
			}
		}
		return len(pids) > 0
	}
	if allWait(w.pulse.Processes) && allWait(proc.Family(w.root, w.mark)) {
		return sleeps
	}
	return nil
}

func (w *watch) freeze() {
	if !w.cutShort {
		w.final, w.cutShort = withoutLeaks(w.hub.Findings()), true
	}
}

// end stops every process of the program.
func (w *watch) end() {
	w.freeze()
	proc.EndFamily(w.root, w.mark, termGrace, tick/5)
}

// findings leaves leaks out if there is any other: a program that gives up releases nothing, and they would bury the cause.
func (w *watch) findings() []error {
	if w.cutShort {
		return w.final
	}
	all := w.hub.Findings()
	if mistakes := withoutLeaks(all); len(mistakes) > 0 {
		return mistakes
	}
	return all
}
