package engine

import (
	"fmt"
	"path"
	"regexp"
	"runtime"
	"strings"

	"github.com/allcheck/allcheck/internal/callsite"
)

// Stacks hold only the user's frames, and no arguments, so that those of different ranks can be folded.
const maxFrames = 12

func frameLine(function, site string) string {
	return fmt.Sprintf("  %s  %s", site, path.Base(function))
}

func describePanic(value any) fault {
	frames := callsite.Frames()
	f := fault{Message: fmt.Sprintf("panic: %v", value), Panic: true}
	for i, frame := range frames[:min(len(frames), maxFrames)] {
		site := callsite.Short(frame.File, frame.Line)
		if f.Message += "\n" + frameLine(frame.Function, site); i == 0 {
			f.Site = site
		}
	}
	return f
}

var dumpedFrame = regexp.MustCompile(`(?m)^(\S+)\(.*\)\n\t(.+):(\d+)`)

// bodyStack returns the stack of the goroutine that carries out commands.
func bodyStack() string {
	dump := make([]byte, 1<<20)
	dump = dump[:runtime.Stack(dump, true)]
	for goroutine := range strings.SplitSeq(string(dump), "\n\n") {
		if !strings.Contains(goroutine, "engine.(*Worker).execute(") {
			continue
		}
		var lines []string
		for i, frame := range dumpedFrame.FindAllStringSubmatch(goroutine, -1) {
			// The innermost frame says what it is stuck in, whoever's that is.
			if (i == 0 || !callsite.IsPlumbing(frame[1], frame[2])) && len(lines) < maxFrames {
				lines = append(lines, frameLine(frame[1], path.Base(frame[2])+":"+frame[3]))
			}
		}
		return strings.Join(lines, "\n")
	}
	return ""
}

// ginkgoAdvice recognises what Ginkgo says as it ends a rank that has called DeferCleanup.
func ginkgoAdvice(output string) string {
	if !strings.Contains(output, "DeferCleanup cannot be called in") {
		return ""
	}
	return "Ginkgo's DeferCleanup, and GinkgoT's Cleanup and TempDir, cannot be called in a rank's body, because specs run only in the driver: use r.Cleanup"
}

const maxMessage = 16 << 10

func clip(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return fmt.Sprintf("%s... (%d more bytes)", strings.ToValidUTF8(message[:maxMessage], ""), len(message)-maxMessage)
}
