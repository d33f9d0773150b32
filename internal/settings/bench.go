package settings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The copies that can be timed.
const (
	HostToDevice   = "host-to-device"
	DeviceToHost   = "device-to-host"
	DeviceToDevice = "device-to-device"
)

var (
	// Timed lists the collectives and transfers that can be timed, as the settings name them.
	Timed = []string{"all-reduce", "reduce", "broadcast", "all-gather", "reduce-scatter", "all-to-all", "gather", "scatter", "send-recv"}
	// Copies lists the copies that can be timed.
	Copies = []string{HostToDevice, DeviceToHost, DeviceToDevice}
	// BenchDTypes are nccl-tests' names of the dtypes, in the order of ncclDataType_t.
	BenchDTypes = []string{"int8", "uint8", "int32", "uint32", "int64", "uint64", "half", "float", "double", "bfloat16", "f8e4m3", "f8e5m2"}
)

const (
	// MaxSizes is the most sizes that one call is timed at.
	MaxSizes = 10_000
	// DefaultStep is nccl-tests' step between sizes, for a range that is given without one.
	DefaultStep = 1 << 20

	maxBytes = 1 << 40
	maxRoot  = 1 << 16
)

var (
	timedCall  = textual(parseTimedCall)
	timedDType = textual(parseTimedDType)
	timedRoot  = syntax[int]{parse: parseTimedRoot, format: formatTimedRoot}
	byteSize   = syntax[int]{parse: parseByteSize, format: wholeNumber(1, math.MaxInt).format}
	percentage = syntax[float64]{parse: parsePercentage, format: formatPercentage}
	floor      = syntax[Floor]{parse: parseFloor, format: Floor.String}
)

// parseTimedCall also takes the names of nccl-tests' programs, such as all_reduce_perf.
func parseTimedCall(text string) (string, error) {
	bare := strings.NewReplacer("-", "", "_", "", "perf", "").Replace
	calls := slices.Concat(Timed, Copies)
	for _, call := range calls {
		if bare(call) == bare(strings.ToLower(text)) {
			return call, nil
		}
	}
	return "", errors.New(unknown("call", text, calls))
}

// benchDTypeOf has nccl-tests' name for each dtype that the rest of allcheck names otherwise.
var benchDTypeOf = map[string]string{
	"float16": "half", "float32": "float", "float64": "double", "float8_e4m3": "f8e4m3", "float8_e5m2": "f8e5m2",
}

func parseTimedDType(text string) (string, error) {
	if name, ok := benchDTypeOf[strings.ToLower(text)]; ok {
		return name, nil
	}
	choices := slices.Concat(BenchDTypes, []string{All})
	return oneOf(choices...).parse(text)
}

// parseTimedRoot takes nccl-tests' -1 as well as "all".
func parseTimedRoot(text string) (int, error) {
	if strings.EqualFold(text, All) || text == "-1" {
		return AllRoots, nil
	}
	return wholeNumber(0, maxRoot).parse(text)
}

func formatTimedRoot(root int) string {
	if root == AllRoots {
		return All
	}
	return strconv.Itoa(root)
}

var sizeAndUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])I?)?B?$`)

// parseByteSize takes K, M, G and T as binary, as nccl-tests does.
func parseByteSize(text string) (int, error) {
	malformed := fmt.Errorf("want a size from 1 to 1T, such as 8, 64K or 1G, not %q", text)
	parts := sizeAndUnit.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return 0, malformed
	}
	size, err := strconv.ParseFloat(parts[1], 64)
	if err != nil {
		return 0, malformed
	}
	if unit := parts[2]; unit != "" {
		power := 1 + strings.Index("KMGT", unit)
		size = math.Ldexp(size, 10*power)
	}
	if size < 1 || size > maxBytes {
		return 0, malformed
	}
	return int(size), nil
}

func parsePercentage(text string) (float64, error) {
	number, hasSign := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !hasSign || err != nil || math.IsNaN(percent) || percent < 0 || percent >= 100 {
		return 0, fmt.Errorf(`want a percentage below 100, such as "15%%", not %q`, text)
	}
	return percent, nil
}

func formatPercentage(percent float64) string { return fmt.Sprintf("%v%%", percent) }

// parseFloor takes CALL=GBPS or CALL@SIZE=GBPS.
func parseFloor(text string) (Floor, error) {
	subject, least, _ := strings.Cut(text, "=")
	name, size, hasSize := strings.Cut(subject, "@")
	call, err := parseTimedCall(name)
	if err != nil {
		return Floor{}, err
	}
	parsed := Floor{Call: call}
	if hasSize {
		if slices.Contains(Copies, call) {
			return Floor{}, fmt.Errorf("%s is timed at one size, so its floor takes none", call)
		}
		if parsed.Bytes, err = parseByteSize(size); err != nil {
			return Floor{}, err
		}
	}
	parsed.GBps, err = strconv.ParseFloat(strings.TrimSuffix(strings.ToUpper(least), "GB/S"), 64)
	if err != nil || math.IsNaN(parsed.GBps) || math.IsInf(parsed.GBps, 0) || parsed.GBps <= 0 {
		return Floor{}, fmt.Errorf("%s wants a positive number of GB/s, not %q", parsed.subject(), least)
	}
	return parsed, nil
}

// String gives the floor as the environment would.
func (f Floor) String() string { return fmt.Sprintf("%s=%v", f.subject(), f.GBps) }

// subject is CALL or CALL@BYTES.
func (f Floor) subject() string {
	if f.Bytes == 0 {
		return f.Call
	}
	return fmt.Sprintf("%s@%d", f.Call, f.Bytes)
}

// checkSizes refuses sizes that are each valid, but not together.
func (s *Settings) checkSizes() error {
	bench := &s.Bench
	if bench.MinBytes == 0 || bench.MaxBytes == 0 {
		return nil
	}
	if bench.MinBytes > bench.MaxBytes {
		return s.Refuse(&bench.MinBytes, fmt.Errorf("%d bytes is more than the largest size, %d", bench.MinBytes, bench.MaxBytes))
	}
	step := cmp.Or(bench.StepBytes, DefaultStep)
	if bench.StepFactor <= 1 && (bench.MaxBytes-bench.MinBytes)/step >= MaxSizes {
		return s.Refuse(&bench.MaxBytes, fmt.Errorf("steps of %d bytes make over %d sizes: give a larger step, or a factor", step, MaxSizes))
	}
	return nil
}
