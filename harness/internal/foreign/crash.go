// Package foreign is the one place where the harness reads text that others wrote: what Go's runtime and Ginkgo print as
// a process crashes, Gomega's messages, and a user's error that has lost its type. Everything else gets typed values from here.
//
// The libraries' text is no promised format. Where it is not recognised it is passed on as it is, so a new
// release can make a message worse but cannot change a verdict.
package foreign

import (
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

var crashStart = regexp.MustCompile(`(?m)^(panic: |fatal error: |SIG[A-Z]+: |WARNING: DATA RACE|Fatal Python error: )`)

// SplitAtCrash cuts a process's output where Go's runtime, or Python's, began to report a crash.
// The second part is "" if there was none.
func SplitAtCrash(output string) (before, crash string) {
	found := crashStart.FindStringIndex(output)
	if found == nil {
		return output, ""
	}
	return output[:found[0]], output[found[0]:]
}

var runtimeComplaint = regexp.MustCompile(`(?m)^(runtime(/cgo)?|fatal error): .*$`)

// RuntimeComplaints returns the lines of a process's output in which Go's runtime says why it cannot go on.
func RuntimeComplaints(output string) string {
	return strings.Join(runtimeComplaint.FindAllString(output, -1), "\n")
}

var sourceLine = regexp.MustCompile(`[^\s/]+\.go:\d+`)

// RefusedCleanup reports whether Ginkgo ended the process for a call of DeferCleanup outside a spec, and from which line.
func RefusedCleanup(output string) (site string, refused bool) {
	if !strings.Contains(output, "DeferCleanup cannot be called in") {
		return "", false
	}
	return sourceLine.FindString(output), true
}

// Goroutine identifies a goroutine of this process, by the words that open its part of a stack dump.
type Goroutine struct{ heading string }

// CurrentGoroutine returns the caller's.
func CurrentGoroutine() Goroutine {
	dump := make([]byte, 64)
	dump = dump[:runtime.Stack(dump, false)]
	words := strings.Fields(string(dump)) // "goroutine 7 [running]:"
	return Goroutine{heading: words[0] + " " + words[1] + " "}
}

// maxDump bounds the stacks of all goroutines together.
const maxDump = 1 << 20

// Stack returns the goroutine's [Frames], innermost first.
// It is nil if the goroutine has ended. It stops the whole process for a moment.
func (g Goroutine) Stack() []runtime.Frame {
	dump := make([]byte, maxDump)
	dump = dump[:runtime.Stack(dump, true)]
	for part := range strings.SplitSeq(string(dump), "\n\n") {
		if strings.HasPrefix(part, g.heading) {
			return Frames(part)
		}
	}
	return nil
}

var dumpedFrame = regexp.MustCompile(`(?m)^(\S+)\(.*\)\n\t(.+):(\d+)`)

// Frames reads one goroutine's stack as Go's runtime prints it. Only Function, File and Line are set.
func Frames(dump string) []runtime.Frame {
	var frames []runtime.Frame
	for _, found := range dumpedFrame.FindAllStringSubmatch(dump, -1) {
		line, _ := strconv.Atoi(found[3]) // the pattern admits only digits
		frames = append(frames, runtime.Frame{Function: found[1], File: found[2], Line: line})
	}
	return frames
}
