package nccltests

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"time"
)

// jsonVersion is that of nccl-tests' format. It has its booleans as strings.
const jsonVersion = 3

type configJSON struct {
	Threads      int      `json:"nthreads"`
	GPUs         int      `json:"ngpus"`
	MinBytes     int      `json:"minimum_bytes"`
	MaxBytes     int      `json:"maximum_bytes"`
	StepFactor   int      `json:"step_factor,omitempty"`
	StepBytes    int      `json:"step_bytes,omitempty"`
	Warmups      int      `json:"warmup_iters"`
	Iters        int      `json:"iterations"`
	Aggregated   int      `json:"aggregated_iterations"`
	Checks       int      `json:"validation"`
	Graph        int      `json:"graph"`
	IsBlocking   bool     `json:"blocking_collectives,string"`
	TimesEach    bool     `json:"per_iter_timing,string"`
	SkippedIters int      `json:"per_iter_skip"`
	ParallelInit bool     `json:"parallel_init,string"`
	Devices      []Device `json:"devices"`
}

type resultJSON struct {
	Size           int         `json:"size"`
	Count          int         `json:"count"`
	Type           string      `json:"type"`
	Op             string      `json:"redop"`
	Root           string      `json:"root"`
	OutOfPlace     halfJSON    `json:"out_of_place"`
	OutOfPlaceEach *Iterations `json:"out_of_place_per_iter,omitempty"`
	InPlace        halfJSON    `json:"in_place"`
	InPlaceEach    *Iterations `json:"in_place_per_iter,omitempty"`
	Iters          int         `json:"actual_iterations"`
	Experiment     string      `json:"experiment_name"`
}

type halfJSON struct {
	Time    *float64 `json:"time,omitempty"`
	CPUTime *float64 `json:"cpu_time,omitempty"`
	AlgBW   float64  `json:"alg_bw"`
	BusBW   float64  `json:"bus_bw"`
	Wrong   *int     `json:"nwrong"`
}

// ownJSON is what allcheck adds.
type ownJSON struct {
	// Verified is false if no call was.
	Verified bool     `json:"verified"`
	Remarks  []string `json:"remarks"`
}

func (o *Output) beginJSON(libraryVersion int, devices []Device, environment []string) {
	c, m := o.command, o.command.Method
	file, err := createNew(c.OutputFile)
	if err != nil {
		o.printf("# skipping json output; %s not accessible\n", c.OutputFile)
		return
	}
	o.printf("# Writing JSON output to %s\n", file.Name())
	config := configJSON{
		Threads: c.Threads, GPUs: c.GPUs, MinBytes: c.MinBytes, MaxBytes: c.MaxBytes,
		Warmups: m.Warmups, Iters: m.Iters, Aggregated: m.Aggregated, Checks: m.Checks, Graph: m.GraphLaunches,
		IsBlocking: m.Blocking != NoWait, TimesEach: m.TimesEach, SkippedIters: c.SkippedIters, ParallelInit: c.ParallelInit,
	}
	if c.StepFactor > 1 {
		config.StepFactor = c.StepFactor
	} else {
		config.StepBytes = c.StepBytes
	}
	for rank := 0; rank < len(devices); rank += c.RanksPerTask() { // nccl-tests lists only the first of each process
		config.Devices = append(config.Devices, devices[rank])
	}
	o.json = &jsonFile{file: file}
	o.json.write(`{"version":`, jsonVersion)
	o.json.add("start_time", o.now().Format(time.DateTime))
	o.json.add("args", c.Args)
	o.json.add("env", environment)
	o.json.add("nccl_version", libraryVersion)
	o.json.add("config", config)
	o.json.beginResults()
}

// createNew replaces no file: where there is one, it adds ".0", ".1" and so on to the name.
func createNew(path string) (*os.File, error) {
	name := path
	for attempt := 0; ; attempt++ {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
		name = fmt.Sprintf("%s.%d", path, attempt)
	}
}

func (o *Output) resultOf(row Row) resultJSON {
	var halves [len(row.Halves)]halfJSON
	for i, half := range row.Halves {
		halves[i] = halfJSON{AlgBW: half.AlgBW, BusBW: half.BusBW}
		if o.command.ReportsCPUTime {
			halves[i].CPUTime = &half.ShownTime
		} else {
			halves[i].Time = &half.ShownTime
		}
		if half.IsChecked {
			halves[i].Wrong = &half.Wrong
		}
	}
	return resultJSON{
		Size: row.Bytes(), Count: row.Count, Type: TypeNames[row.DType], Op: row.Op, Root: fmt.Sprintf("%6d", row.Root),
		OutOfPlace: halves[0], OutOfPlaceEach: row.Halves[0].Iterations,
		InPlace: halves[1], InPlaceEach: row.Halves[1].Iterations,
		Iters: o.command.Method.Iters,
	}
}

func (o *Output) addJSONTotals() {
	var bandwidth any = "nan"
	if o.Halves > 0 {
		bandwidth = o.MeanBandwidth()
	}
	isFastEnough := "unchecked"
	if o.command.MinBandwidth != nil {
		isFastEnough = strconv.FormatBool(!o.command.IsTooSlow(o.Totals))
	}
	o.json.add("out_of_bounds", map[string]any{"count": o.WrongThreads, "okay": strconv.FormatBool(o.WrongThreads == 0)})
	o.json.add("average_bus_bandwidth", map[string]any{"bandwidth": bandwidth, "okay": isFastEnough})
	o.json.add("errors", []string{""}) // the library's last, of which a run that has come this far has none
}

// jsonFile writes one object a field at a time, and its list of results an item at a time, since a run may have no end.
type jsonFile struct {
	file                    *os.File
	isInResults, hasResults bool
	// err is the first.
	err error
}

func (j *jsonFile) writeText(text string) {
	_, err := j.file.WriteString(text)
	j.err = cmp.Or(j.err, err)
}

func (j *jsonFile) write(prefix string, value any) {
	encoded, err := json.Marshal(value)
	j.err = cmp.Or(j.err, err)
	j.writeText(prefix + string(encoded))
}

// add ends the results, if they have begun.
func (j *jsonFile) add(key string, value any) {
	if j.isInResults {
		j.writeText("]")
		j.isInResults = false
	}
	j.write(fmt.Sprintf(",%q:", key), value)
}

func (j *jsonFile) beginResults() {
	j.writeText(`,"results":[`)
	j.isInResults = true
}

func (j *jsonFile) addResult(result resultJSON) {
	separator := ""
	if j.hasResults {
		separator = ","
	}
	j.hasResults = true
	j.write(separator, result)
}

func (j *jsonFile) close() error {
	j.writeText("}")
	closeErr := j.file.Close()
	return cmp.Or(j.err, closeErr)
}
