package settings

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Timed lists the calls that can be timed, and Copies the copies, as the settings name them.
var (
	Timed  = []string{"all-reduce", "reduce", "broadcast", "all-gather", "reduce-scatter", "all-to-all", "gather", "scatter", "send-recv"}
	Copies = []string{"host-to-device", "device-to-host", "device-to-device"}
)

// All is the value that stands for every dtype, op or root.
const All = "all"

var bandwidthKeys = []Key{
	{Name: "expect.bandwidth", Help: "least bus bandwidths in GB/s, as CALL=GBPS or CALL@SIZE=GBPS", isList: true, isMap: true, check: floor},
	{Name: "baseline", Help: "an earlier report.json, whose bandwidths this run must match", isPath: true},
	{Name: "baseline-tolerance", Help: "how far below the baseline a bandwidth may be (default: 15% on GPUs, 75% without)", check: percentage},
	{Name: "bench.calls", Default: Auto, Help: "the collectives and copies to time", isList: true, check: timedCall},
	{Name: "bench.minbytes", Help: "the smallest size to time", check: byteSize},
	{Name: "bench.maxbytes", Help: "the largest size to time", check: byteSize},
	{Name: "bench.stepbytes", Help: "what to add to a size to get the next", check: byteSize},
	{Name: "bench.stepfactor", Help: "what to multiply a size by to get the next", check: wholeNumber(1, 1<<20)},
	{Name: "bench.iters", Default: "20", Help: "timed calls of each size", check: wholeNumber(1, 100_000)},
	{Name: "bench.warmup-iters", Default: "1", Help: "calls of each size before those", check: wholeNumber(0, 100_000)},
	{Name: "bench.datatype", Default: "float", Help: "the dtype to time, or all", check: timedDType},
	{Name: "bench.op", Default: "sum", Help: "the op to time, or all", check: oneOf("sum", "prod", "max", "min", "avg", All)},
	{Name: "bench.root", Default: "0", Help: "the root to time, or all", check: timedRoot},
}

// timedCall also takes the names of nccl-tests' programs, such as all_reduce_perf.
func timedCall(text string) (string, error) {
	calls := slices.Concat(Timed, Copies)
	bare := strings.NewReplacer("-", "", "_", "", "perf", "").Replace
	if i := slices.IndexFunc(calls, func(call string) bool { return bare(call) == bare(strings.ToLower(text)) }); i >= 0 {
		return calls[i], nil
	}
	return "", errors.New(unknown("call", text, calls))
}

// BenchDTypes are nccl-tests' names, in the order of ncclDataType_t.
var BenchDTypes = []string{"int8", "uint8", "int32", "uint32", "int64", "uint64", "half", "float", "double", "bfloat16", "f8e4m3", "f8e5m2"}

func timedDType(text string) (string, error) {
	ours := map[string]string{"float16": "half", "float32": "float", "float64": "double", "float8_e4m3": "f8e4m3", "float8_e5m2": "f8e5m2"}
	if theirs, ok := ours[strings.ToLower(text)]; ok {
		return theirs, nil
	}
	return oneOf(append(slices.Clone(BenchDTypes), All)...)(text)
}

func timedRoot(text string) (string, error) {
	if strings.EqualFold(text, All) || text == "-1" {
		return All, nil
	}
	return wholeNumber(0, 1<<16)(text)
}

const maxBytes = 1 << 40

var sizeAndUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])I?)?B?$`)

// byteSize takes K, M, G and T as binary, as nccl-tests does, and gives bytes.
func byteSize(text string) (string, error) {
	if parts := sizeAndUnit.FindStringSubmatch(strings.ToUpper(text)); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64) // the pattern has checked it
		if parts[2] != "" {
			number = math.Ldexp(number, 10*(1+strings.Index("KMGT", parts[2])))
		}
		if number >= 1 && number <= maxBytes {
			return strconv.Itoa(int(number)), nil
		}
	}
	return "", fmt.Errorf("want a size from 1 to 1T, such as 8, 64K or 1G, not %q", text)
}

func percentage(text string) (string, error) {
	number, hasSign := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !hasSign || err != nil || !(share >= 0 && share < 100) {
		return "", fmt.Errorf(`want a percentage below 100, such as "15%%", not %q`, text)
	}
	return fmt.Sprint(share, "%"), nil
}

// floor gives "CALL=GBPS" or "CALL@BYTES=GBPS".
func floor(text string) (string, error) {
	what, least, _ := strings.Cut(text, "=")
	name, size, hasSize := strings.Cut(what, "@")
	what, err := timedCall(name)
	if err == nil && hasSize && slices.Contains(Copies, what) {
		err = fmt.Errorf("%s is timed at one size, so its floor takes none", what)
	} else if err == nil && hasSize {
		size, err = byteSize(size)
		what += "@" + size
	}
	if err != nil {
		return "", err
	}
	gbps, err := strconv.ParseFloat(strings.TrimSuffix(strings.ToUpper(least), "GB/S"), 64)
	if err != nil || !(gbps > 0) || math.IsInf(gbps, 0) {
		return "", fmt.Errorf("%s wants a positive number of GB/s, not %q", what, least)
	}
	return fmt.Sprint(what, "=", gbps), nil
}

// checkSizes refuses sizes that are each valid, but not together.
func (s *Settings) checkSizes() error {
	least, most := s.Numbers("bench.minbytes"), s.Numbers("bench.maxbytes")
	if least == nil || most == nil {
		return nil
	}
	if least[0] > most[0] {
		return s.Refuse("bench.minbytes", fmt.Errorf("%d bytes is more than the largest size, %d", least[0], most[0]))
	}
	step, factor := append(s.Numbers("bench.stepbytes"), DefaultStep)[0], append(s.Numbers("bench.stepfactor"), 1)[0]
	if factor == 1 && (most[0]-least[0])/step >= MaxSizes {
		return s.Refuse("bench.maxbytes", fmt.Errorf("steps of %d bytes make over %d sizes: give a larger step, or a factor", step, MaxSizes))
	}
	return nil
}

// MaxSizes is the most that one call is timed at.
const MaxSizes = 10_000

// DefaultStep is nccl-tests' step between sizes, for a range that is given without one.
const DefaultStep = 1 << 20
