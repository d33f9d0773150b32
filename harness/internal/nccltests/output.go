package nccltests

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"syscall"
	"time"
)

// Device is what a "# Rank" line says.
type Device struct {
	Rank    int    `json:"rank"`
	Group   int    `json:"group"`
	PID     int    `json:"pid"`
	Host    string `json:"hostname"`
	Ordinal int    `json:"device"`
	PCI     string `json:"device_hex"`
	Model   string `json:"device_info"`
}

// Memory is the most bytes that any GPU has given to its communicator, to the buffers, and to the library during the calls.
type Memory struct{ Initialization, Buffers, Collective int }

// Output writes a run as nccl-tests does, as it goes. It keeps no rows. Call its methods in the order of their declaration.
// It drops the errors of the text, as nccl-tests does.
type Output struct {
	Totals
	command *Command
	text    io.Writer
	// textErr is that of the latest write.
	textErr error
	// json is nil unless a file is being written.
	json *jsonFile
	now  func() time.Time
}

// NewOutput prints nothing yet.
func NewOutput(command *Command, text io.Writer, now func() time.Time) *Output {
	return &Output{command: command, text: text, now: now}
}

func (o *Output) printf(format string, args ...any) {
	_, o.textErr = fmt.Fprintf(o.text, format, args...)
}

// HasLostItsReader reports whether the text goes to a pipe that has been closed. It may be called at any time.
func (o *Output) HasLostItsReader() bool { return errors.Is(o.textErr, syscall.EPIPE) }

// Begin prints the command and the devices, and opens the file of -J. The environment goes into that.
func (o *Output) Begin(libraryVersion int, devices []Device, environment []string) {
	c, m := o.command, o.command.Method
	if c.OutputFile != "" {
		o.beginJSON(libraryVersion, devices, environment)
	}
	step := fmt.Sprintf("%d(bytes)", c.StepBytes)
	if c.StepFactor > 1 {
		step = fmt.Sprintf("%d(factor)", c.StepFactor)
	}
	o.printf("# nccl-tests version %s nccl-headers=%d nccl-library=%[2]d\n", Version, libraryVersion)
	o.printf("# Collective test starting: %s\n", c.Name())
	o.printf("# nThread %d nGpus %d minBytes %d maxBytes %d step: %s ", c.Threads, c.GPUs, c.MinBytes, c.MaxBytes, step)
	o.printf("warmup iters: %d iters: %d agg iters: %d validation: %d graph: %d unalign: %d\n",
		m.Warmups, m.Iters, m.Aggregated, m.Checks, m.GraphLaunches, m.Unalign)
	if m.Blocking != NoWait {
		o.printf("# Blocking Enabled: %s \n", blockingWords[m.Blocking])
	}
	if m.TimesEach {
		skips := ""
		if c.SkippedIters > 0 {
			skips = fmt.Sprintf("; summary skips first %d iterations", c.SkippedIters)
		}
		o.printf("# Per-Iteration Report: CUDA event timing; i_* uses max over process rows%s \n", skips)
	}
	if c.ParallelInit {
		o.printf("# Parallel Init Enabled: threads call into NcclInitRank concurrently \n")
	}
	o.printf("#\n# Using devices\n")
	for _, d := range devices {
		o.printf("#  Rank %2d Group %2d Pid %6d on %10s device %2d [%s] %s\n", d.Rank, d.Group, d.PID, d.Host, d.Ordinal, d.PCI, d.Model)
	}
}

var blockingWords = [...]string{
	WaitAndBarrier:        "wait and barrier after each inner iteration (-m)",
	Wait:                  "wait after each inner iteration (-m), no barrier",
	WaitAndUntimedBarrier: "wait and barrier after each outer iteration (-n); time excludes barrier",
}

// Headings prints those of the table, whose sizes end at the limit.
func (o *Output) Headings(sizeLimit int) {
	c := o.command
	if c.MaxBytes > sizeLimit {
		o.printf("#\n# Reducing maxBytes to %d due to memory limitation\n", sizeLimit)
	}
	const leading, half, iterations = "# %10s  %12s  %8s  %6s  %6s", "  %7s  %6s  %6s  %6s", "  %7s  %7s  %7s  %7s"
	timeName := "time"
	if c.ReportsCPUTime {
		timeName = "cputime"
	}
	places := fmt.Sprintf("%23s%31s%10s", "out-of-place", "in-place", "")
	names := fmt.Sprintf(half, timeName, "algbw", "busbw", "#wrong")
	units := fmt.Sprintf(half, "(us)", "(GB/s)", "(GB/s)", "")
	if c.Method.TimesEach {
		places = fmt.Sprintf("%44s%58s", "out-of-place (+ per-iteration)", "in-place (+ per-iteration)")
		names += fmt.Sprintf(iterations, "i_min", "i_max", "i_p99", "i_cv%")
		units += fmt.Sprintf(iterations, "(us)", "(us)", "(us)", "(%)")
	}
	var stampName, stampUnit string
	if c.ReportsTimestamps {
		stampName = fmt.Sprintf("%19s", "timestamp")
		stampUnit = fmt.Sprintf("%19s", "%Y-%m-%d %H:%M:%S")
	}
	o.printf("#\n"+leading+"%s\n", "", "", "", "", "", places)
	o.printf(leading+"%s%s %s\n", "size", "count", "type", "redop", "root", names, names, stampName)
	o.printf(leading+"%s%s %s\n", "(B)", "(elements)", "", "", "", units, units, stampUnit)
}

// Add prints a row.
func (o *Output) Add(row Row) {
	o.add(row, o.command.Method.Checks > 0)
	line := fmt.Sprintf("%12d  %12d  %8s  %6s  %6d", row.Bytes(), row.Count, TypeNames[row.DType], row.Op, row.Root)
	for _, half := range row.Halves {
		line += fmt.Sprintf("  %s  %s  %s", fit(half.ShownTime, 7), fit(half.AlgBW, 6), fit(half.BusBW, 6))
		if half.IsChecked {
			line += fmt.Sprintf("  %6.6g", float64(half.Wrong))
		} else {
			line += "    N/A"
		}
		if it := half.Iterations; it != nil {
			line += fmt.Sprintf("  %s  %s  %s  %s", fit(it.Min, 7), fit(it.Max, 7), fit(it.P99, 7), fit(it.Variation, 7))
		}
	}
	if o.command.ReportsTimestamps {
		line += fmt.Sprintf("%21s", o.now().Format(time.DateTime))
	}
	o.printf("%s\n", line)
	if o.command.PrintsSummary {
		for _, half := range row.Halves {
			o.printTraffic(row.Shape, half.Time)
		}
	}
	if o.json != nil {
		o.json.addResult(o.resultOf(row))
	}
}

// fit formats a number with two decimals, or as many fewer as keep it to the width, or else with an exponent.
func fit(value float64, width int) string {
	for decimals := 2; decimals >= 0; decimals-- {
		if text := fmt.Sprintf("%*.*f", width, decimals, value); len(text) <= width {
			return text
		}
	}
	return fmt.Sprintf("%*.*e", width, max(width-6, 0), value)
}

// printTraffic prints what each rank of an alltoallv has moved in that time.
func (o *Output) printTraffic(shape Shape, microseconds float64) {
	pattern := fmt.Sprintf("generated nranks=%d total_bytes=%d spread=%.3f", shape.Ranks, shape.evenTotal(), shape.Traffic.Spread)
	isEven := shape.Traffic.Matrix == nil
	if !isEven {
		pattern = fmt.Sprintf("matrix nranks=%d matrix_dim=%d scale=%.3f", shape.Ranks, shape.Traffic.RowsInFile, o.command.MatrixScale)
	}
	o.printf("# NCCL_TESTS_ALLTOALLV_PRINT_SUMMARY: mode=%s time_usec=%.2f\n", pattern, microseconds)
	sent, received := shape.SendBytes, shape.RecvBytes
	for rank := range shape.Ranks {
		if !isEven {
			sent, received = shape.TotalsOf(rank)
		}
		algorithm, bus := shape.bandwidths(max(sent, received), microseconds)
		o.printf("#   rank=%d send_bytes=%d recv_bytes=%d alg_bw=%.2f bus_bw=%.2f\n", rank, sent, received, algorithm, bus)
	}
}

// Skip says that the program cannot run on so many ranks.
func (o *Output) Skip(ranks int) { o.printf("nRanks %d is not a power of 2, skipping\n", ranks) }

// End prints the totals of a run that has come to its end.
func (o *Output) End(memory Memory) {
	c := o.command
	speed := ""
	if c.MinBandwidth != nil {
		speed = okOrFailed(!c.IsTooSlow(o.Totals))
	}
	bandwidth := fmt.Sprintf("%.6g", o.MeanBandwidth())
	if o.Halves == 0 {
		bandwidth = "-nan"
	}
	o.printf("# Out of bounds values : %d %s\n", o.WrongThreads, okOrFailed(o.WrongThreads == 0))
	o.printf("# Avg bus bandwidth    : %s %s\n", bandwidth, speed)
	o.printf("#\n# Collective test concluded: %s\n", c.Name())
	if c.ReportsMemory {
		o.printf("# GPU memory usage     : Initialization %s | User-Allocated %s | Collective %s | Total  %s\n", amount(memory.Initialization),
			amount(memory.Buffers), amount(memory.Collective), amount(memory.Initialization+memory.Buffers+memory.Collective))
	}
	o.printf("#\n\n")
	if o.json != nil {
		o.addJSONTotals()
	}
}

func okOrFailed(isOK bool) string {
	if isOK {
		return "OK"
	}
	return "FAILED"
}

// amount gives three digits or more, and a binary unit.
func amount(bytes int) string {
	value, units := float64(bytes), []string{"B", "KB", "MB", "GB"}
	for math.Abs(value) >= 1024 && len(units) > 1 {
		value /= 1024
		units = units[1:]
	}
	decimals := 0
	switch {
	case math.Abs(value) < 10:
		decimals = 2
	case math.Abs(value) < 100:
		decimals = 1
	}
	return fmt.Sprintf("%.*f %s", decimals, value, units[0])
}

// Close prints allcheck's own remarks, below all that nccl-tests has, and completes the file of -J however the run has ended.
// Its error is that of the file.
func (o *Output) Close(remarks []string) error {
	for _, remark := range remarks {
		o.printf("# allcheck: %s\n", strings.ReplaceAll(remark, "\n", "\n# "))
	}
	if o.json == nil {
		return nil
	}
	o.json.add("allcheck", ownJSON{Verified: o.Checked > 0, Remarks: remarks})
	o.json.add("end_time", o.now().Format(time.DateTime))
	return o.json.close()
}
