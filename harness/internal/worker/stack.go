package worker

import (
	"fmt"
	"path"
	"runtime"
	"strings"

	"github.com/allcheck/allcheck/harness/internal/foreign"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/callsite"
)

// maxFrames is how many frames of a stack are shown.
const maxFrames = 12

// formatFrames gives a line for each frame, with no arguments or addresses, so that the stacks of different ranks can be folded.
func formatFrames(frames []runtime.Frame) string {
	var lines []string
	for _, frame := range frames[:min(len(frames), maxFrames)] {
		lines = append(lines, fmt.Sprintf("  %s  %s", callsite.Short(frame.File, frame.Line), path.Base(frame.Function)))
	}
	return strings.Join(lines, "\n")
}

// describePanic must be called by the deferred function that recovered the value, while the stack is still there.
func describePanic(value any) protocol.Failure {
	failure := protocol.Failure{Message: fmt.Sprintf("panic: %v", value), Panic: true}
	if frames := callsite.Frames(); len(frames) > 0 {
		failure.Site = callsite.Short(frames[0].File, frames[0].Line)
		failure.Message += "\n" + formatFrames(frames)
	}
	return failure
}

// describeStack shows the user's frames of a goroutine, after the innermost one, which says what it is stuck in.
func describeStack(goroutine foreign.Goroutine) string {
	var shown []runtime.Frame
	for i, frame := range goroutine.Stack() {
		if i == 0 || !callsite.IsPlumbing(frame.Function, frame.File) {
			shown = append(shown, frame)
		}
	}
	return formatFrames(shown)
}
