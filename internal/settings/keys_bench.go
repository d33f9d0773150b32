package settings

// Bench says what to time. Its settings are named after the flags of nccl-tests.
type Bench struct {
	// Calls are among [Timed] and [Copies].
	Calls []string

	MinBytes   int
	MaxBytes   int
	StepBytes  int
	StepFactor int

	Iters       int
	WarmupIters int

	// DType is one of [BenchDTypes], and Op the name of a reduction. Either may be [All].
	DType string
	Op    string
	// Root is a rank, or [AllRoots].
	Root int

	// GraphLaunches, unless it is 0, has so many times Iters calls launched from graphs.
	GraphLaunches int
	// Registration is 1 for registered buffers, 2 for a symmetric window, and otherwise 0.
	Registration int
	// Unalign is how many elements the buffers lie past an aligned address.
	Unalign int
}

func (s *Settings) benchKeys() []Key {
	return []Key{{
		Name: "bench.calls", Default: Auto, value: list(&s.Bench.Calls, timedCall),
		Help: "the collectives and copies to time",
	}, {
		Name: "bench.minbytes", value: single(&s.Bench.MinBytes, byteSize),
		Help: "the smallest size to time",
	}, {
		Name: "bench.maxbytes", value: single(&s.Bench.MaxBytes, byteSize),
		Help: "the largest size to time",
	}, {
		Name: "bench.stepbytes", value: single(&s.Bench.StepBytes, byteSize),
		Help: "what to add to a size to get the next",
	}, {
		Name: "bench.stepfactor", value: single(&s.Bench.StepFactor, wholeNumber(1, 1<<20)),
		Help: "what to multiply a size by to get the next",
	}, {
		Name: "bench.iters", Default: "20", value: single(&s.Bench.Iters, wholeNumber(1, 100_000)),
		Help: "timed calls of each size",
	}, {
		Name: "bench.warmup-iters", Default: "1", value: single(&s.Bench.WarmupIters, wholeNumber(0, 100_000)),
		Help: "calls of each size before those",
	}, {
		Name: "bench.datatype", Default: "float", value: single(&s.Bench.DType, timedDType),
		Help: "the dtype to time, or all",
	}, {
		Name: "bench.op", Default: "sum", value: single(&s.Bench.Op, oneOf("sum", "prod", "max", "min", "avg", All)),
		Help: "the op to time, or all",
	}, {
		Name: "bench.root", Default: "0", value: single(&s.Bench.Root, timedRoot),
		Help: "the root to time, or all",
	}, {
		Name: "bench.cudagraph", Default: "0", value: single(&s.Bench.GraphLaunches, wholeNumber(0, 1000)),
		Help: "launch the timed calls from graphs, this many times over",
	}, {
		Name: "bench.local-register", Default: "0", value: single(&s.Bench.Registration, wholeNumber(0, 2)),
		Help: "1 registers the timed buffers, and 2 makes a symmetric window of them",
	}, {
		Name: "bench.unalign", Default: "0", value: single(&s.Bench.Unalign, wholeNumber(0, 1<<20)),
		Help: "put the timed buffers this many elements past an aligned address",
	}}
}
