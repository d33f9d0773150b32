package wire

// The variables in a program's environment that the drop-in libraries read.
const (
	// AddressVariable holds the address of the hub's socket.
	AddressVariable = "_ALLCHECK_MOCK_HUB"
	// GPUsVariable holds the number of mock GPUs.
	GPUsVariable = "_ALLCHECK_MOCK_GPUS"
	// PythonVariable holds the folder of the mock's Python modules.
	PythonVariable = "_ALLCHECK_MOCK_PYTHON"
	// SilenceVariable holds the seconds for which the hub may be silent before a client takes it for dead.
	SilenceVariable = "_ALLCHECK_MOCK_SECONDS"
	// JobRankVariable holds [Hello.JobRank]. The harness's own ranks set it, since they may be rerun in a subgroup.
	JobRankVariable = "_ALLCHECK_JOB_RANK"
	// SupervisedVariable is set in the harness's own ranks: see [Hello.Supervised].
	SupervisedVariable = "_ALLCHECK_SUPERVISED"
)

// Compiled code sends its site as stack frames, innermost first, which are turned into a source line only if a message needs one.
// A frame is "ADDRESS MTIME PATH": a hexadecimal address within a file, the file's time in nanoseconds, and its path.
const (
	// SiteStart comes before the first frame.
	SiteStart = 0x02
	// SiteNext comes between frames.
	SiteNext = 0x1f
	// SiteEnd comes after the last frame.
	SiteEnd = 0x03
)

// Limits.
const (
	// MaxText is the length in bytes to which a string is cut.
	MaxText = 64 << 10
	// MaxItems is the length of the longest slice, and so the most calls in a group.
	MaxItems = 1 << 20
	// MaxFrame is the size in bytes of the largest frame.
	MaxFrame = 1 << 30
	// ShareFrom is the size of a buffer from which mapping it is quicker than sending its bytes.
	ShareFrom = 64 << 10
)
