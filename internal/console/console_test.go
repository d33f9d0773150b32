package console

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

func run(c *Console) {
	for _, spec := range []report.Spec{
		{Text: "broadcast, at such length that it does not fit beside the bar: 長い長い", Outcome: verdict.Passed, Seconds: 0.5, Output: "chatter"},
		{
			Text: "all-reduce", Outcome: verdict.Failed, Message: "wrong on 1 rank\n  rank 2: never written",
			Output: "[rank 2] \x1b]0;title\a\r\x1b[31mred\r\n", Replay: "allcheck run --seed 1",
		},
		{Text: "fp8", Outcome: verdict.Unsupported},
	} {
		c.Start(spec.Text)
		if spec.Outcome == verdict.Unsupported {
			c.Advance(0.5, "5m left")
		}
		c.Done(spec)
	}
	fmt.Fprint(c, "half a ")
	fmt.Fprint(c, "line\nand the rest")
	c.Close()
}

func TestALogGetsPlainLines(t *testing.T) {
	var log strings.Builder
	run(New(&log, 3, false))
	golden.Failure(t, "log", log.String())
}

func TestAVerboseLogGetsEverySpecAndItsOutput(t *testing.T) {
	var log strings.Builder
	run(New(&log, 3, true))
	golden.Failure(t, "verbose-log", log.String())
}

func TestClean(t *testing.T) {
	t.Setenv("ALLCHECK_TOKEN", "s3cret")
	for text, want := range map[string]string{
		"plain\ttext é\ufffd\n":     "plain\ttext é\ufffd\n",
		"\x1b[2J\b\x7f\x00":         `\x1b[2J\x08\x7f\x00`,
		"\u009b1A \x9b \u202eevil":  `\u009b1A \x9b \u202eevil`,
		"\x1b[1;31ms3\x1b[0mcret\n": "[redacted]\n",
	} {
		NewWithT(t).Expect(Clean(text)).To(Equal(want))
	}
}

func TestSuspects(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Suspects(nil, "")).To(BeEmpty())
	g.Expect(Suspects(nil, "all fail")).To(Equal("no suspect: all fail\n"))
	golden.Failure(t, "suspects", Suspects([]report.Suspect{
		{Kind: report.BadRank, Rank: 2, Host: "n1", GPU: "GPU-5f", Evidence: []string{"round 1: rank 2 failed with rank 0 (n0)"}},
		{Kind: report.BadHost, Host: "n2"},
		{Kind: report.BadLink, Rank: 6, Host: "n3", Peer: &report.Peer{Rank: 8, Host: "n4"}},
		{Kind: report.BadHost, Host: "x\x1b[2J\nallcheck: passed"},
	}, "all fail"))
}
