//go:build linux && cgo && !race

package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// script is a sequence of NCCL calls that every rank makes. testdata/replay/main.c describes its lines.
type script struct {
	name  string
	ranks int
	steps []step
}

type step struct {
	line string
	// launches is set where NCCL starts a thread for the call, which may have ended by the time that the call returns.
	launches bool
	// comm is the number of the communicator that the thread works for.
	comm int
}

func (s *script) add(format string, args ...any) {
	s.steps = append(s.steps, step{line: fmt.Sprintf(format, args...)})
}

func (s *script) addLaunch(comm int, format string, args ...any) {
	s.steps = append(s.steps, step{line: fmt.Sprintf(format, args...), launches: true, comm: comm})
}

func (s script) text() string {
	var text strings.Builder
	for _, step := range s.steps {
		text.WriteString(step.line + "\n")
	}
	return text.String()
}

// written makes a script of lines. In one that starts with "~", NCCL starts a thread for communicator 0.
func written(name string, ranks int, lines ...string) script {
	s := script{name: name, ranks: ranks}
	s.addWritten(lines)
	return s
}

func (s *script) addWritten(lines []string) {
	for _, line := range lines {
		call, launches := strings.CutPrefix(line, "~")
		s.steps = append(s.steps, step{line: call, launches: launches})
	}
}

var scriptHeading = regexp.MustCompile(`^== ranks=(\d) (.+)$`)

// scriptsInFiles reads testdata/scripts. There a script starts with "== ranks=N NAME", and its lines are as [written] takes them.
// Several may stand on one line, with "; " between them. A line that starts with "#" is a comment.
func scriptsInFiles(t *testing.T) []script {
	g := NewWithT(t)
	paths, err := filepath.Glob("testdata/scripts/*.txt")
	g.Expect(paths, err).NotTo(BeEmpty())
	var scripts []script
	for _, path := range paths {
		text, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(text)).To(HavePrefix("== "), path)
		for line := range strings.SplitSeq(string(text), "\n") {
			switch heading := scriptHeading.FindStringSubmatch(line); {
			case heading != nil:
				scripts = append(scripts, script{name: heading[2], ranks: int(heading[1][0] - '0')})
			case line != "" && !strings.HasPrefix(line, "#"):
				scripts[len(scripts)-1].addWritten(strings.Split(line, "; "))
			}
		}
	}
	return scripts
}

const (
	comms      = 3
	dtypeCount = 12
	opCount    = 5

	initBlocking    = "ncclCommInitRank"
	initNonBlocking = "~ncclCommInitRankConfig config=given blocking=0"
	groupStart      = "ncclGroupStart"
	groupEnd        = "ncclGroupEnd"
	failingCall     = "ncclAllReduce comm=null"
)

var (
	reductions  = []string{"ncclAllReduce", "ncclReduce", "ncclReduceScatter"}
	rooted      = []string{"ncclReduce", "ncclBroadcast", "ncclBcast", "ncclGather", "ncclScatter"}
	collectives = slices.Concat(reductions, rooted[1:], []string{"ncclAllGather", "ncclAlltoAll"})
	queries     = []string{"ncclCommCount", "ncclCommUserRank", "ncclCommCuDevice", "ncclCommGetAsyncError", "ncclCommMemStats", "ncclCommQueryProperties"}
)
