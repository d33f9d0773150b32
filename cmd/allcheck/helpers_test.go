package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

func binary(t *testing.T) string { return testenv.Build(t, "./cmd/allcheck", "build") }

var ends = testenv.Ends

func fileText(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func reportIn(t *testing.T, folder string) *report.Report {
	t.Helper()
	written, err := report.Read(folder)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return written
}

// varying is what differs between runs, machines and edits of the source, and what a golden file has in its place.
var varying = []struct {
	pattern *regexp.Regexp
	fixed   string
}{
	{regexp.MustCompile(`(?m)^# ?`), ""}, // bench prints everything but its figures as comments
	{regexp.MustCompile(`(rank \d+ \()[^,)]+`), "${1}HOST"},
	{regexp.MustCompile(`(GPU-\d{4})[\da-f-]+`), "$1"},
	{regexp.MustCompile(`/\S*/(\w+\.go)`), "$1"},
	{regexp.MustCompile(`\.go:\d+`), ".go"},
	{regexp.MustCompile(regexp.QuoteMeta(filepath.Clean(os.TempDir())) + `/Test[^/]*/\d+`), "TMP"},
	{regexp.MustCompile(`(rose by|ranks \d and) \d+`), "$1 N"},
	{regexp.MustCompile(`[\d.e+-]+ (us|times|GB/s is)\b`), "N $1"},
}

func withoutVarying(text string) string {
	for _, each := range varying {
		text = each.pattern.ReplaceAllString(text, each.fixed)
	}
	return strings.TrimSpace(text)
}

var (
	// failedSpec matches a spec's heading and the indented lines below it.
	failedSpec = regexp.MustCompile(`(?m)^\[\d+/\d+\] [A-Z ]+: .*(\n  .*)+`)
	// incidental matches the lines, with what is indented below them, that depend on the seed or on where the other ranks were.
	incidental = regexp.MustCompile(`\n  (replay|output): ?.*(\n    .*)*|\n    ranks? \S+( \(.*\))?: (stopped|had finished).*`)
)

// expectFailures holds what a run has said of its failed specs against a golden file.
func expectFailures(t *testing.T, name string, result testenv.Result) {
	t.Helper()
	failures := failedSpec.FindAllString(withoutVarying(result.Output), -1)
	NewWithT(t).Expect(failures).NotTo(BeEmpty())
	golden.Failure(t, name, incidental.ReplaceAllString(strings.Join(failures, "\n\n"), ""))
}
