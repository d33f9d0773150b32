package settings_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/golden"
)

// knownKeys is cut from a refusal, so that a new setting changes no golden file.
var knownKeys = regexp.MustCompile(`\(known: backends, ranks, .*\)`)

// refusals collects what is said of each bad input.
type refusals struct{ entries []string }

// add runs load in an empty folder of its own, and fails the test unless that refuses the input.
func (r *refusals) add(t *testing.T, input string, load func(*testing.T) error) {
	t.Run("", func(t *testing.T) {
		folder := inFolder(t)
		err := load(t)
		NewWithT(t).Expect(err).To(MatchError(settings.ErrInvalid), input)
		message := strings.ReplaceAll(err.Error(), folder+"/", "")
		message = knownKeys.ReplaceAllString(message, "(known: backends, ranks, ...)")
		r.entries = append(r.entries, "> "+strings.ReplaceAll(input, "\n", "\n> ")+"\n"+message)
	})
}

func (r *refusals) String() string { return strings.Join(r.entries, "\n\n") }

// withFile loads the settings from a file of that name, and checks their backends.
func withFile(name, text string) func(*testing.T) error {
	return func(t *testing.T) error {
		NewWithT(t).Expect(os.WriteFile(name, []byte(text), 0o600)).To(Succeed())
		s, err := settings.Load(nil)
		if err != nil {
			return err
		}
		return s.CheckBackends([]string{"mock", "gloo", "torch:NAME"})
	}
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	var said refusals
	for _, text := range []string{
		"ranks:2",
		"ranks: 2\n  timeout: 1s",
		"ranks: 2\nbackend: mock",
		"mock:\n  device: 2",
		"mok:\n  devices: 2",
		"ranks: 2\nseed: 1\nranks: 4",
		"timeout: [1s]",
		"label-filter: !area:ops",
		"ranks: []",
		"ranks: auto, 2",
		"ranks:\n- 2\n- 16385",
		"backends:\n- torch:ucc\n- glo",
		"backends: torch:a/b",
		"known-failures: a",
		"known-failures: [a]",
		"known-failures:\n- spec: a",
		"known-failures:\n- spec: a\n  reson: b",
		"known-failures:\n- {spec: (, reason: b}",
		"expect:\n  bandwidth:\n    reduce: 1\n    gather @ 1M: 0",
	} {
		said.add(t, text, withFile(fileName, text))
	}

	longList := "ranks: 1"
	for size := 2; size <= 257; size++ {
		longList += fmt.Sprint(",", size)
	}
	said.add(t, "(257 sizes)", withFile(fileName, longList))
	said.add(t, "(a file of over 1 MiB)", withFile(fileName, strings.Repeat("#", 1<<20+1)))
	said.add(t, "(a file named ginkgo.yaml)", withFile("ginkgo.yaml", ""))
	golden.Failure(t, "file", said.String())
}

func TestABadVariableIsRefusedByName(t *testing.T) {
	var said refusals
	for _, entry := range []string{"ALLCHECK_RANKS=two", "ALLCHECK_BACKEND=gloo", "ALLCHECK_CONFIG=absent.yml", "ALLCHECK_CONFIG=."} {
		said.add(t, entry, func(t *testing.T) error {
			name, value, _ := strings.Cut(entry, "=")
			t.Setenv(name, value)
			_, err := settings.Load(nil)
			return err
		})
	}
	golden.Failure(t, "environment", said.String())
}

func TestABadValueIsRefusedWithWhatIsWanted(t *testing.T) {
	var said refusals
	for _, flags := range []string{
		"ranks=0", "ranks=,", "seed=-1", "level=quik", "launcher=srun", "no-blame=maybe", "focus=(", "known-failures=flaky",
		"timeout=30", "timeout=5 minutes", "timeout=200 milliseconds", "timeout=soon", "timeout=-1s",
		"torch.import=os; exit()", "coordinator=node 1", "coordinator=node1:http", "job-id=" + strings.Repeat("x", 201),
		"bench.calls=allreduc", "bench.datatype=flaot", "bench.op=mean", "bench.root=first", "bench.minbytes=8X", "bench.maxbytes=2T",
		"bench.minbytes=1G & bench.maxbytes=1M", "bench.minbytes=8 & bench.maxbytes=1T & bench.stepbytes=1",
		"baseline-tolerance=15", "baseline-tolerance=100%",
		"expect.bandwidth=reduce=fast", "expect.bandwidth=redcue=1", "expect.bandwidth=reduce@big=1", "expect.bandwidth=host-to-device@1M=1",
	} {
		said.add(t, flags, func(*testing.T) error {
			byKey := map[string]string{}
			for flag := range strings.SplitSeq(flags, " & ") {
				key, value, _ := strings.Cut(flag, "=")
				byKey[key] = value
			}
			_, err := settings.Load(byKey)
			return err
		})
	}
	golden.Failure(t, "values", said.String())
}
