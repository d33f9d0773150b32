package main

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

func TestADeadlinePutsTheMostTellingChecksFirst(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string][]string{
		"":              {"1 ops", "1 copy", "1 health", "2 ops", "2 copy", "2 health"},
		"--deadline=1h": {"2 health", "2 ops", "2 copy", "1 health", "1 ops", "1 copy"},
	} {
		g, out := NewWithT(t), t.TempDir()
		g.Expect(testenv.Run(t, nil, binary(t), argsOf("run --ranks 1,2 --focus reduce.sum|ECC|copy:.*host "+flag, out)...)).To(ends(0))
		var order []string
		for _, spec := range reportIn(t, out).Specs {
			order = append(order, fmt.Sprint(spec.Ranks, " ", spec.Area))
		}
		g.Expect(slices.Compact(order)).To(Equal(want))
	}
}

// Each run hangs in its last spec, and would for an hour.
func TestAtTheDeadlineAFailureStandsAndTheRestIsNotChecked(t *testing.T) {
	testenv.WaitsOutATimeout(t)
	t.Parallel()
	const bench = "bench all-reduce gather -g 2 -b 1K -e 1K -n 1 --focus bandwidth:.(all-reduce|gather) --timeout 1h --deadline 10s --mock-fault hang:rank=1,call=gather"
	cases := map[string]struct {
		flags  string
		status int
	}{
		"no failure": {" --expect-bandwidth gather=1", 3},
		"too slow":   {" --expect-bandwidth gather=1,all-reduce=1e9", 4},
		"wrong data": {"+bitflip:call=all-reduce --expect-bandwidth gather=1 --no-blame", 1},
	}
	waits := map[string]func(){}
	for name, tc := range cases {
		g, out := NewWithT(t), t.TempDir()
		cmd := start(t, argsOf(bench+tc.flags, out)...)
		waits[name] = func() {
			g.Expect(statusOf(cmd)).To(Equal(tc.status), name)
			written := reportIn(t, out)
			g.Expect(written.Specs[len(written.Specs)-1]).To(And(
				HaveField("Outcome", verdict.NotRun), HaveField("Message", ContainSubstring("the deadline of 10s left no time"))), name)
			g.Expect(written.Ledger.Entries).To(ContainElement(And(HaveField("Name", "gather=1"), HaveField("State", report.NotChecked))), name)
			g.Expect(written.Suspects).To(BeEmpty(), name)
			g.Expect(written.Ended).NotTo(BeZero(), name)
			expectNoGreenReport(t, out)
		}
	}

	g, out := NewWithT(t), t.TempDir()
	reader, writer, err := os.Pipe()
	g.Expect(err).NotTo(HaveOccurred())
	defer reader.Close()
	defer writer.Close()
	g.Expect(writer.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))).To(Succeed())
	_, err = writer.Write(make([]byte, 8<<20))
	g.Expect(err).To(MatchError(os.ErrDeadlineExceeded), "the pipe must be full")
	blocked := testenv.Command(t.Context(), nil, binary(t), argsOf("run --ranks 2 --label-filter area:ops --deadline 10s", out)...)
	blocked.Stdout = writer
	blocked.Stderr = writer
	g.Expect(blocked.Start()).To(Succeed())
	g.Expect(statusOf(blocked)).To(Equal(3), "an output that nobody reads")
	g.Expect(reportIn(t, out).Reason).To(ContainSubstring("the deadline of 10s"))

	for _, wait := range waits {
		wait()
	}
}
