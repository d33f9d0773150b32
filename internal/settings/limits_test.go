package settings_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/golden"
)

func TestAFileThatWouldCostTooMuchIsRefused(t *testing.T) {
	many := strings.Repeat
	var said refusals
	for _, tc := range [][2]string{
		{"(a huge value)", "python: " + many("x", 100_000)},
		{"(aliases to a large value)", "python: &a " + many("mock,", 10_000) + "\nbackends: [" + many("*a,", 1000) + "]"},
		{"(aliases to a large mapping)", "known-failures: [&a {" + many("spec: a, ", 5000) + "reason: b}" + many(", *a", 5000) + "]"},
		{"(an alias to itself)", "ranks: &a [*a]"},
		{"(deep lists)", "ranks: " + many("[", 5000) + many("]", 5000)},
		{"(one item, many times)", "ranks: " + many("1,", 5000)},
		{"(a focus with many repeats)", "focus: " + many("x{1000}", 100)},
		{"(a filter with many repeats)", "label-filter: /" + many("x{1000}", 100) + "/"},
		{"(a known failure with large classes)", `known-failures: [{spec: '^\pL{900}', reason: b}]`},
	} {
		said.add(t, tc[0], withFile(fileName, tc[1]))
	}
	golden.Failure(t, "limits", said.String())
}

func TestARefusalQuotesLittleOfALongValue(t *testing.T) {
	inFolder(t)
	err := withFile(fileName, "timeout: "+strings.Repeat("x", 60_000))(t)
	NewWithT(t).Expect(err).To(MatchError(HaveSuffix(`x" is not a duration such as "30s" or "2m"`)))
	NewWithT(t).Expect(len(err.Error())).To(BeNumerically("<", 2500))
}

func TestAFileWithAliasesAndAllTheKnownFailuresThatItMayHaveLoads(t *testing.T) {
	inFolder(t)
	text := "known-failures:\n- {spec: first, reason: &why " + strings.Repeat("because ", 100) + "}\n"
	for i := range 255 {
		text += fmt.Sprintf("- {spec: '(?i)on \\pL+ with \\d{1,4} ranks .* case %d$', reason: *why}\n", i)
	}
	NewWithT(t).Expect(withFile(fileName, text)(t)).To(Succeed())
}

func TestTheFileMayBeAPipeWhoseReadEndsWithTheContext(t *testing.T) {
	g := NewWithT(t)
	inFolder(t)
	g.Expect(syscall.Mkfifo(fileName, 0o600)).To(Succeed())
	go func() { _ = os.WriteFile(fileName, []byte("timeout: 7s"), 0) }()
	g.Expect(settings.Load(nil)).To(HaveField("Timeout", 7*time.Second))

	cause := errors.New("interrupted")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 10*time.Millisecond, cause)
	defer cancel()
	g.Expect(settings.LoadContext(ctx, nil)).Error().To(And(MatchError(cause), Not(MatchError(settings.ErrInvalid))))
}
