package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/internal/settings"
)

// benchLetters are the short flags of nccl-tests, by setting.
var benchLetters = map[string]string{
	"bench.minbytes":       "b",
	"bench.maxbytes":       "e",
	"bench.stepbytes":      "i",
	"bench.stepfactor":     "f",
	"bench.iters":          "n",
	"bench.warmup-iters":   "w",
	"bench.datatype":       "d",
	"bench.op":             "o",
	"bench.root":           "r",
	"bench.cudagraph":      "G",
	"bench.local-register": "R",
	"bench.unalign":        "u",
	"timeout":              "T",
}

// notBenchFlags are the settings that bench gives itself, or has no use for.
var notBenchFlags = []string{"label-filter", "bench.calls", "calls", "soak"}

// benchFlags are the flags of nccl-tests that are no settings.
type benchFlags struct {
	gpus, threads, checks uint
}

func (p Program) benchCommand() *cobra.Command {
	var own benchFlags
	calls := slices.Concat(settings.Timed, settings.Copies)
	cmd := &cobra.Command{
		Use:   "bench [CALL...]",
		Short: "Time the collectives and copies, verify them, and say whether the figures are good",
		Long: `Time the collectives and copies, verify them, and say whether the figures are good.

The flags, columns and formulas are those of nccl-tests. Every timed call is verified, and pairs of ranks
are compared to find a slow one. The exit status is 1 for a wrong result, and 4 for one that is too slow.
For all of nccl-tests' flags, and its very output, call this program as all_reduce_perf or a sibling.

Calls: ` + strings.Join(calls, ", "),
		ValidArgs: calls,
		Example: p.examples(
			"bench all-reduce -b 8 -e 128M -f 2",
			"bench --expect-bandwidth all-reduce@1G=200",
			"bench --baseline last-week/report.json --report-dir out"),
		RunE: func(cmd *cobra.Command, chosen []string) error { return p.bench(cmd, chosen, own) },
	}
	flags := cmd.Flags()
	// nccl-tests has --minbytes and --warmup_iters, where the settings make --bench-minbytes and --bench-warmup-iters.
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.TrimPrefix(strings.ReplaceAll(name, "_", "-"), "bench-"))
	})
	addConfigFlag(cmd)
	for _, key := range settings.Keys {
		if letter, ok := benchLetters[key.Name]; ok {
			flags.StringP(key.Flag(), letter, key.Default, key.Help)
		} else if !key.IsForPrograms && !slices.Contains(notBenchFlags, key.Name) {
			p.addSetting(cmd, key)
		}
	}
	flags.UintVarP(&own.gpus, "ngpus", "g", 1, "without a launcher, the number of ranks is this times --nthreads (default: every GPU)")
	flags.Lookup("ngpus").DefValue = "0" // so that the help does not add a default of 1
	flags.UintVarP(&own.threads, "nthreads", "t", 1, "see --ngpus")
	flags.UintVarP(&own.checks, "check", "c", 1, "taken for the sake of scripts: every call is checked")
	return cmd
}

// bench runs the bandwidth specs. Their tables have stdout to themselves, as parsers of nccl-tests expect: any other line starts with #.
func (p Program) bench(cmd *cobra.Command, calls []string, own benchFlags) error {
	if own.gpus == 0 || own.threads == 0 {
		return errors.New("-g and -t must be 1 or more")
	}
	given := givenSettings(cmd)
	if len(calls) > 0 {
		given["bench.calls"] = strings.Join(calls, ",")
	}
	switch seconds, err := strconv.ParseUint(given["timeout"], 10, 32); { // as nccl-tests has it
	case err == nil && seconds == 0:
		delete(given, "timeout")
	case err == nil:
		given["timeout"] += "s"
	}
	s, err := p.loadSettings(cmd.Context(), given)
	if err != nil {
		return err
	}
	s.LabelFilter = driver.BandwidthLabel
	s.Soak = 0 // the file may have one for the run command

	options := p.driverOptions(cmd.Context(), s)
	options.LargestWorldOnly = true
	options.Display = driver.FailuresOnly
	options.Live = options.Output
	options.Output = &commented{out: options.Output}
	if own.checks == 0 {
		fmt.Fprintln(options.Output, "-c 0 leaves nothing out here: every timed call is verified, outside its time")
	}
	flags := cmd.Flags()
	if (flags.Changed("ngpus") || flags.Changed("nthreads")) && !flags.Changed("ranks") {
		options.RanksWithoutLauncher = int(own.gpus * own.threads)
	}
	return runSpecs(options)
}

// commented starts every line with "# ", and an empty one with "#".
type commented struct {
	out     io.Writer
	midLine bool
}

func (c *commented) Write(text []byte) (int, error) {
	var all bytes.Buffer
	for line := range bytes.Lines(text) {
		switch {
		case c.midLine:
		case line[0] == '\n':
			all.WriteString("#")
		default:
			all.WriteString("# ")
		}
		all.Write(line)
		c.midLine = !bytes.HasSuffix(line, []byte("\n"))
	}
	_, err := c.out.Write(all.Bytes())
	return len(text), err
}
