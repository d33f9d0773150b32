package nccltests

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// Command is a command line, with the variables that go with it.
type Command struct {
	Program Program
	// Args are as they were given, from the program's path on.
	Args []string

	// Each task has Threads times GPUs ranks.
	Threads, GPUs                             int
	MinBytes, MaxBytes, StepBytes, StepFactor int
	// Type and Op are among [TypeNames] and [OpNames], or are [All].
	Type, Op string
	// Root is a rank, or [AllRoots].
	Root int
	// Cycles is how often the sizes are gone through, or 0 for no end.
	Cycles int
	Method Method

	// Average says whose time is reported: 0 the first thread's, 1 the mean, 2 the least, 3 the greatest.
	Average int
	// SkippedIters is how many leading iterations the statistics of [Method.TimesEach] leave out.
	SkippedIters int
	// Timeout is in seconds, or 0. CTAPolicy is negative unless it is given.
	Timeout, CTAPolicy                                             int
	ParallelInit, ReportsCPUTime, ReportsTimestamps, ReportsMemory bool
	OutputFile                                                     string

	Variables
	// Notes, for stderr, say what of the command has been changed or left out. Fallbacks say so of a type or an op, and are for stdout.
	Notes, Fallbacks []string
	// WantsHelp means that nothing is to be run.
	WantsHelp bool
}

// Method is how each size is timed and checked.
type Method struct {
	// An iteration is one group of Aggregated calls.
	Warmups, Iters, Aggregated int
	// Checks is how many further calls are verified.
	Checks int
	// GraphLaunches, unless it is 0, has the iterations captured, and launched so often.
	GraphLaunches int
	Blocking      Blocking
	Registration  Registration
	// Unalign puts the buffers so many elements past an aligned address.
	Unalign int
	// TimesEach also times each iteration, by events.
	TimesEach       bool
	OnDefaultStream bool
}

// Blocking says what follows each iteration.
type Blocking int

// The values of -z.
const (
	NoWait Blocking = iota
	WaitAndBarrier
	Wait
	// WaitAndUntimedBarrier leaves the barrier out of the time.
	WaitAndUntimedBarrier
)

// Registration says what the library is told of the buffers.
type Registration int

// The values of -R.
const (
	Unregistered Registration = iota
	LocalRegistration
	SymmetricRegistration
)

const (
	// All stands for every type or op in turn.
	All = "all"
	// AllRoots stands for every rank in turn.
	AllRoots = -1
	// MulSum is the op that multiplies each rank's input by a scalar, and then sums.
	MulSum = "mulsum"
)

// OpNames are in the order of ncclRedOp_t.
var OpNames = []string{"sum", "prod", "max", "min", "avg", MulSum}

// Name is the program's, as it was called.
func (c *Command) Name() string { return filepath.Base(c.Args[0]) }

// RanksPerTask is how many GPUs each process of nccl-tests would take.
func (c *Command) RanksPerTask() int { return c.Threads * c.GPUs }

func badUsage(format string, args ...any) error {
	return &Refusal{Status: StatusBadUsage, Message: fmt.Sprintf(format, args...)}
}

// Parse reads the arguments, of which the first is the program's path, and the variables. Its error is a [*Refusal].
func Parse(program Program, args []string, getenv func(string) string) (*Command, error) {
	p := newParser(program, args)
	flags := p.flags()
	flags.SetOutput(io.Discard)
	if err := flags.Parse(args[1:]); err != nil {
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			return nil, refusal
		}
		return nil, badUsage("%v. See --help", err)
	}
	if p.WantsHelp {
		return &p.Command, nil
	}
	if flags.NArg() > 0 {
		p.note("%q belongs to no option, and has no effect", strings.Join(flags.Args(), " "))
	}
	if err := p.refuseConflicts(); err != nil {
		return nil, err
	}
	p.dropConflicts()
	if err := p.readVariables(getenv); err != nil {
		return nil, err
	}
	return &p.Command, nil
}

func (c *Command) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// refuseConflicts fails for what nccl-tests refuses, fails on or never ends, and for what cannot be honoured.
func (p *parser) refuseConflicts() error {
	method := &p.Method
	switch {
	case p.MinBytes > p.MaxBytes:
		return badUsage("invalid sizes for 'minbytes' and 'maxbytes': %d > %d", p.MinBytes, p.MaxBytes)
	case p.deviceImplementation > 0 && method.Registration != SymmetricRegistration:
		return badUsage("device implementation (-D > 0) requires enabling symmetric memory registration (-R 2)")
	case p.deviceImplementation > 0:
		const format = "-D %d (--device_implementation) runs nccl-tests' own kernels, which allcheck does not have. -D 0 runs the library's"
		return &Refusal{Status: StatusNotImplemented, Message: fmt.Sprintf(format, p.deviceImplementation)}
	case p.StepFactor > 1 && p.MinBytes == 0:
		return badUsage("-b 0 with -f %d never comes to another size: give -b 1 or more", p.StepFactor)
	case p.StepFactor <= 1 && p.StepBytes == 0:
		return badUsage("-i 0 never comes to another size: give -i 1 or more, or -f")
	case p.RanksPerTask() > maxRanksPerTask:
		return badUsage("-t %d with -g %d is over the limit of %d GPUs for a process", p.Threads, p.GPUs, maxRanksPerTask)
	case method.GraphLaunches > 0 && (method.Blocking == WaitAndBarrier || method.Blocking == Wait):
		const format = "-z %d waits for each call, which cannot be done while -G captures them"
		return &Refusal{Status: StatusCUDAError, Message: fmt.Sprintf(format, method.Blocking)}
	case p.OutputFile != "" && !strings.EqualFold(filepath.Ext(p.OutputFile), ".json"):
		return badUsage("-J %s: only JSON can be written, to a file whose name ends in .json", p.OutputFile)
	}
	return nil
}

// dropConflicts turns off what nccl-tests does, with its words.
func (p *parser) dropConflicts() {
	method := &p.Method
	if p.timesEach != 0 && p.timesEach != 1 {
		p.note("per-iteration timing (-I) only supports 0=off or 1=on. Disabling.")
	}
	method.TimesEach = p.timesEach == 1
	if method.TimesEach && method.GraphLaunches > 0 {
		p.note("per-iteration timing (-I) is incompatible with CUDA graph mode (-G). Disabling.")
		method.TimesEach = false
	}
	if method.Blocking == WaitAndUntimedBarrier && method.GraphLaunches > 0 {
		p.note("blocking mode (-z 3) is incompatible with CUDA graph mode (-G). Disabling.")
		method.Blocking = NoWait
	}
	if p.SkippedIters < 0 || p.SkippedIters >= method.Iters {
		p.note("per-iteration skip (-K) must be between 0 and %d. Disabling.", method.Iters-1)
		p.SkippedIters = 0
	}
	if p.SkippedIters > 0 && !method.TimesEach {
		p.note("per-iteration skip (-K) requires per-iteration timing (-I 1). Disabling.")
		p.SkippedIters = 0
	}
}
