// Package nccltests says what the programs of NVIDIA's nccl-tests take, do and print: their command lines and variables,
// the calls that they time, and their text and JSON. It makes no call itself. Package standin does.
package nccltests

import (
	"path/filepath"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Version is the release of nccl-tests that this package follows.
const Version = "2.19.6"

// Program is one of nccl-tests' programs, by its name without "_perf".
type Program string

// The programs that are named elsewhere. All but the first are several calls of the library's.
const (
	AllGather Program = "all_gather"
	SendRecv  Program = "sendrecv"
	AllToAllV Program = "alltoallv"
	Hypercube Program = "hypercube"
)

// programs has, for each, the kind of call whose result it gives, and the name of its figures in a report.
var programs = map[Program]struct {
	kind ccl.Kind
	call string
}{
	"all_reduce":     {ccl.AllReduce, "all-reduce"},
	AllGather:        {ccl.AllGather, "all-gather"},
	"broadcast":      {ccl.Broadcast, "broadcast"},
	"reduce":         {ccl.Reduce, "reduce"},
	"reduce_scatter": {ccl.ReduceScatter, "reduce-scatter"},
	"alltoall":       {ccl.AllToAll, "all-to-all"},
	"scatter":        {ccl.Scatter, "scatter"},
	"gather":         {ccl.Gather, "gather"},
	SendRecv:         {ccl.Send, "send-recv"},
	AllToAllV:        {ccl.AllToAll, "uneven all-to-all"},
	Hypercube:        {ccl.AllGather, "hypercube"},
}

// ProgramAt returns the program whose file has that path. As nccl-tests' NAME_SUFFIX allows, any suffix may follow "_perf".
func ProgramAt(path string) (Program, bool) {
	name, _, isPerf := strings.Cut(filepath.Base(path), "_perf")
	_, isKnown := programs[Program(name)]
	return Program(name), isPerf && isKnown
}

// Kind is that of the call whose result the program gives. It is Send for a send to the next rank, with a recv from the last.
func (p Program) Kind() ccl.Kind { return programs[p].kind }

// Call names the program's figures in a report.
func (p Program) Call() string { return programs[p].call }

// HasInPlaceForm is false where nccl-tests overlaps buffers that may not overlap, and so checks only the first half of a row.
func (p Program) HasInPlaceForm() bool { return p.Kind() != ccl.AllToAll && p != SendRecv }

// RunsOn reports whether the program can run on so many ranks.
func (p Program) RunsOn(ranks int) bool { return p != Hypercube || ranks&(ranks-1) == 0 }

// hasBlocks reports whether a size is the total of one block for each rank.
func (p Program) hasBlocks() bool {
	switch p.Kind() {
	case ccl.AllReduce, ccl.Reduce, ccl.Broadcast, ccl.Send:
		return false
	default:
		return true
	}
}

// The exit statuses.
const (
	StatusOK = 0
	// StatusInternal is also for what allcheck finds and nccl-tests does not look for, such as an error that a GPU reports.
	StatusInternal       = 1
	StatusCUDAError      = 2
	StatusNCCLError      = 3
	StatusTimeout        = 4
	StatusNotImplemented = 5
	// StatusFailed is for a wrong result, or a bandwidth below NCCL_TESTS_MIN_BW.
	StatusFailed = 7
	// StatusInterrupted is what a shell gives for a program that SIGINT has ended.
	StatusInterrupted = 130
	StatusBadUsage    = 255
)

// Refusal is the error for a command that cannot be run as it was given.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }
