package nccltests

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/allcheck/allcheck/internal/settings"
)

// TypeNames are in the order of ncclDataType_t.
var TypeNames = settings.BenchDTypes

// The limits, which nccl-tests does not have.
const (
	maxRanksPerTask = 1024
	maxAggregated   = 4096
	maxUnalign      = 1 << 20
	maxBytes        = 1 << 40
	anyInt          = math.MaxInt32
)

// parser is a command while its flags are read, with the values that are not kept as they are given.
type parser struct {
	Command
	timesEach, deviceImplementation int
}

// newParser has nccl-tests' defaults.
func newParser(program Program, args []string) *parser {
	return &parser{Command: Command{
		Program: program, Args: args,
		Threads: 1, GPUs: 1,
		MinBytes: 32 << 20, MaxBytes: 32 << 20, StepBytes: settings.DefaultStep, StepFactor: 1,
		Type: "float", Op: "sum",
		Cycles: 1, Average: 1, CTAPolicy: -1,
		Method: Method{Warmups: 1, Iters: 20, Aggregated: 1, Checks: 1},
	}}
}

// option is a flag, all of which take a value. The word in backquotes in its help names that.
type option struct {
	letter, name, help string
	read               func(flag, text string) error
}

func (p *parser) options() []option {
	m := &p.Method
	return []option{
		{"t", "nthreads", "the `threads` of each process (default 1)", p.number(&p.Threads, 1, maxRanksPerTask)},
		{"g", "ngpus", "the `GPUs` of each thread (default 1)", p.number(&p.GPUs, 1, maxRanksPerTask)},
		{"b", "minbytes", "the first `size` (default 32M)", size(&p.MinBytes, "minbytes")},
		{"e", "maxbytes", "the greatest `size` (default 32M)", size(&p.MaxBytes, "maxbytes")},
		{"i", "stepbytes", "the `size` to add for the next (default 1M)", size(&p.StepBytes, "stepBytes")},
		{"f", "stepfactor", "the `factor` to multiply by instead", p.number(&p.StepFactor, 0, 1<<20)},
		{"n", "iters", "the `count` of timed iterations (default 20)", p.number(&m.Iters, 1, anyInt)},
		{"m", "agg_iters", "the `count` of calls in an iteration's group (default 1)", p.number(&m.Aggregated, 1, maxAggregated)},
		{"w", "warmup_iters", "the `count` of calls before those (default 1)", p.number(&m.Warmups, 0, anyInt)},
		{"N", "run_cycles", "the `count` of runs through the sizes, or 0 for no end (default 1)", p.number(&p.Cycles, 0, anyInt)},
		{"p", "parallel_init", "`0/1`: the ranks are processes, and start in parallel either way", p.onOff(&p.ParallelInit)},
		{"c", "check", "the `count` of calls to verify; with 0, nothing is (default 1)", p.number(&m.Checks, 0, anyInt)},
		{"o", "op", "the `op`: " + strings.Join(OpNames, ", ") + " or all (default sum)", p.choice(&p.Op, "op", OpNames, "sum")},
		{"d", "datatype", "the `type`: " + strings.Join(TypeNames, ", ") + " or all (default float)", p.choice(&p.Type, "type", TypeNames, "float")},
		{"r", "root", "the root's `rank`, or all (default 0)", p.root},
		{"z", "blocking", "`0/1/2/3`: after an iteration, nothing; a wait and a barrier; a wait; a wait and an untimed barrier",
			p.number((*int)(&m.Blocking), 0, int(WaitAndUntimedBarrier))},
		{"y", "stream_null", "`0/1`: use the default stream", p.onOff(&m.OnDefaultStream)},
		{"T", "timeout", "the `seconds` for which a rank may make no progress (default 600)", p.number(&p.Timeout, 0, anyInt)},
		{"G", "cudagraph", "capture the iterations, and launch the graph so many `times`", p.number(&m.GraphLaunches, 0, anyInt)},
		{"C", "report_cputime", "`0/1`: report the time that it takes to issue a call", p.onOff(&p.ReportsCPUTime)},
		{"S", "report_timestamps", "`0/1`: end each row with the time of day", p.onOff(&p.ReportsTimestamps)},
		{"J", "output_file", "also write the results to this JSON `file`", p.outputFile},
		{"a", "average", "`0/1/2/3`: report the first thread's time, the mean, the least or the greatest (default 1)", p.number(&p.Average, 0, 3)},
		{"R", "local_register", "`0/1/2`: register no buffers; register them; make a symmetric window of them",
			p.number((*int)(&m.Registration), 0, int(SymmetricRegistration))},
		{"x", "cta_policy", "`0/1/2`: NCCL's CTA policy: default, efficiency or zero", p.number(&p.CTAPolicy, -1, 2)},
		{"D", "device_implementation", "only `0`, which is the library's own kernels", p.number(&p.deviceImplementation, 0, anyInt)},
		{"V", "device_cta_count", "the `count` of blocks for -D above 0, which is refused", p.deviceCTACount},
		{"M", "memory", "`0/1`: report the GPU memory that was used", p.onOff(&p.ReportsMemory)},
		{"u", "unalign", "put the buffers so many `elements` past an aligned address", p.number(&m.Unalign, 0, maxUnalign)},
		{"I", "per_iter_timing", "`0/1`: also time each iteration, by events", p.number(&p.timesEach, -anyInt, anyInt)},
		{"K", "per_iter_skip", "the `count` of leading iterations to leave out of -I's columns", p.number(&p.SkippedIters, -anyInt, anyInt)},
	}
}

// flags takes the forms that getopt_long does, among them any start of a long name that only one has.
func (p *parser) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet(p.Name(), pflag.ContinueOnError)
	flags.SortFlags = false
	names := []string{"help"}
	for _, o := range p.options() {
		flags.FuncP(o.name, o.letter, o.help, func(text string) error { return o.read(fmt.Sprintf("-%s (--%s)", o.letter, o.name), text) })
		names = append(names, o.name)
	}
	flags.BoolVarP(&p.WantsHelp, "help", "h", false, "print this")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, start string) pflag.NormalizedName {
		matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, start) })
		if len(matches) == 1 {
			return pflag.NormalizedName(matches[0])
		}
		return pflag.NormalizedName(start)
	})
	return flags
}

// Usage is the answer to --help.
func (c *Command) Usage() string {
	const format = "USAGE: %s [OPTIONS]\n\nThis is allcheck, standing in for nccl-tests %s. Sizes take K, M and G, which are binary.\n\n%s"
	return fmt.Sprintf(format, c.Name(), Version, newParser(c.Program, c.Args).flags().FlagUsages())
}

// leadingInteger is what C's strtol reads in base 0.
var leadingInteger = regexp.MustCompile(`^\s*[+-]?(0[xX][[:xdigit:]]+|0[0-7]*|\d+)`)

// number reads as strtol does, but refuses a text that has no number, and notes what follows one.
func (p *parser) number(field *int, least, most int) func(flag, text string) error {
	return func(flag, text string) error {
		digits := leadingInteger.FindString(text)
		value, err := strconv.ParseInt(strings.TrimSpace(digits), 0, 64)
		if err != nil || value < int64(least) || value > int64(most) {
			return badUsage("%s wants a whole number from %d to %d, not %q", flag, least, most, text)
		}
		if digits != text {
			p.note("%s takes a whole number, so %q counts as %d", flag, text, value)
		}
		*field = int(value)
		return nil
	}
}

func (p *parser) onOff(field *bool) func(flag, text string) error {
	return func(flag, text string) error {
		var value int
		err := p.number(&value, 0, anyInt)(flag, text)
		*field = value != 0
		return err
	}
}

// sizeAndUnit passes over what follows the unit's letter, as in "8GiB".
var sizeAndUnit = regexp.MustCompile(`^\s*\+?(?:0X([[:xdigit:]]+)|((?:\d+\.?\d*|\.\d+)(?:E[+-]?\d+)?))\s*(?:([KMG]).*)?$`)

func size(field *int, name string) func(flag, text string) error {
	return func(_, text string) error {
		malformed := badUsage("invalid size specified for '%s': want one up to 1024G, such as 8, 64K or 1G, not %q", name, text)
		parts := sizeAndUnit.FindStringSubmatch(strings.ToUpper(text))
		if parts == nil {
			return malformed
		}
		hexadecimal, number, unit := parts[1], parts[2], parts[3]
		if hexadecimal != "" {
			number = "0x" + hexadecimal + "p0"
		}
		bytes, err := strconv.ParseFloat(number, 64)
		if unit != "" {
			bytes = math.Ldexp(bytes, 10*(1+strings.Index("KMG", unit)))
		}
		if err != nil || bytes > maxBytes {
			return malformed
		}
		*field = int(bytes)
		return nil
	}
}

// choice falls back on the usual name, and says so, as nccl-tests does.
func (p *parser) choice(field *string, what string, names []string, usual string) func(flag, text string) error {
	return func(_, text string) error {
		*field = text
		if text != All && !slices.Contains(names, text) {
			p.Fallbacks = append(p.Fallbacks, fmt.Sprintf("invalid %s %s, defaulting to %s .. ", what, text, usual))
			*field = usual
		}
		return nil
	}
}

func (p *parser) root(flag, text string) error {
	if text == All {
		p.Root = AllRoots
		return nil
	}
	return p.number(&p.Root, AllRoots, anyInt)(flag, text)
}

func (p *parser) outputFile(_, text string) error {
	p.OutputFile = text
	return nil
}

func (p *parser) deviceCTACount(flag, text string) error {
	p.note("%s sizes only the kernels of -D above 0, and so has no effect", flag)
	return p.number(new(int), -anyInt, anyInt)(flag, text)
}
