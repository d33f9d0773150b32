package wire

import "github.com/allcheck/allcheck/harness/ccl"

// CaptureMode says which captures forbid a thread the calls that CUDA takes for unsafe. CUDA numbers them alike.
type CaptureMode int

const (
	// CaptureGlobal forbids them to all threads that are in this mode too.
	CaptureGlobal CaptureMode = iota
	// CaptureThreadLocal forbids them only to the thread that captures.
	CaptureThreadLocal
	// CaptureRelaxed forbids none.
	CaptureRelaxed
)

// CaptureState is whether a stream is capturing. CUDA numbers them alike.
type CaptureState int

const (
	// CaptureNone is a stream that runs what it is given.
	CaptureNone CaptureState = iota
	// CaptureActive is one that records it.
	CaptureActive
	// CaptureInvalidated is one that refuses it, until the capture is ended.
	CaptureInvalidated
)

// CaptureInfo describes a stream's capture. The ID and the graph are those of an active one.
type CaptureInfo struct {
	State CaptureState
	ID    uint64
	Graph uint64
}

// NodeRef names a node.
type NodeRef struct {
	Node uint64
}

// BeginCapture has the stream record what it is given as nodes of a graph.
//
//wire:request "begin capture"
type BeginCapture struct {
	Stream uint64
	Mode   CaptureMode
	// Graph is 0 for a new one. Otherwise the first node comes after those of After.
	Graph uint64
	After []NodeRef
}

// EndCapture is answered with the graph in [Result.Handle]. If it has ended a capture, even by failing, [Result.Capture] has that one's ID.
//
//wire:request "end capture"
type EndCapture struct {
	Stream uint64
	// DropsGraph says that the program has given no place for the graph.
	DropsGraph bool
}

// DescribeCapture is answered with [Result.Capture].
//
//wire:request
type DescribeCapture struct {
	Stream uint64
}

// ChangeFrontier adds to the nodes that a capturing stream's next one comes after, or replaces them.
//
//wire:request "update capture dependencies"
type ChangeFrontier struct {
	Stream  uint64
	Nodes   []NodeRef
	Replace bool
}

// JoinRows makes one node of the latest that a capturing stream has recorded, which are the rows of one copy or fill.
//
//wire:request
type JoinRows struct {
	Stream uint64
	Rows   int
}

// ExchangeCaptureMode sets the thread's mode, and is answered with the one before in [Result.Number].
//
//wire:request
type ExchangeCaptureMode struct {
	Mode CaptureMode
}

// NewGraph is answered with an empty graph in [Result.Handle].
//
//wire:request "create graph"
type NewGraph struct {
	GPU ccl.Location
}

// CloneGraph is answered with the copy in [Result.Handle].
//
//wire:request "clone graph"
type CloneGraph struct {
	Graph uint64
}

// DestroyGraph releases a graph. Its executable graphs remain.
//
//wire:request "destroy graph"
type DestroyGraph struct {
	Graph uint64
}

// Instantiate is answered with an executable copy of the graph in [Result.Handle].
//
//wire:request "instantiate graph"
type Instantiate struct {
	Graph uint64
	// Flags are CUDA's, and are told back by [ExecFlags].
	Flags uint64
}

// AutoFreeOnLaunch is the flag by which a launch frees what the one before it has allocated and left.
const AutoFreeOnLaunch = 1

// ExecFlags is answered with [Instantiate.Flags] in [Result.Number].
//
//wire:request
type ExecFlags struct {
	Exec uint64
}

// UpdateOutcome is why an executable graph cannot be updated. CUDA numbers them alike.
type UpdateOutcome int

const (
	// UpdateDone is success.
	UpdateDone UpdateOutcome = iota
	// UpdateInvalid is for a wrong argument.
	UpdateInvalid
	// UpdateTopologyChanged says that the graphs differ in their number of nodes, or in an edge.
	UpdateTopologyChanged
	// UpdateKindChanged says that a node is of another kind.
	UpdateKindChanged
	// UpdateFunctionChanged is never given, as since CUDA 11.2.
	UpdateFunctionChanged
	// UpdateParametersChanged says that a node is on another GPU.
	UpdateParametersChanged
)

// UpdateInfo says how an [UpdateExec] went. The nodes are the new graph's, and may be 0.
type UpdateInfo struct {
	Outcome UpdateOutcome
	Node    uint64
	// From is the node's dependency that does not match.
	From uint64
}

// UpdateExec gives an executable graph the work of a graph of the same shape. It is answered with [Result.Update], even if it fails.
//
//wire:request "update graph"
type UpdateExec struct {
	Exec  uint64
	Graph uint64
}

// UploadGraph only checks its arguments.
//
//wire:request "upload graph"
type UploadGraph struct {
	Exec   uint64
	Stream uint64
}

// LaunchGraph puts an executable graph's work in a stream. It waits only if the stream has very many launches pending.
//
//wire:request "launch graph"
type LaunchGraph struct {
	Exec   uint64
	Stream uint64
	Mode   Mode
}

// DestroyExec releases an executable graph. Its pending launches still run.
//
//wire:request "destroy executable graph"
type DestroyExec struct {
	Exec uint64
}

// NewUserObject is answered, in [Result.Handle], with an object whose destructor the host thread calls after its last reference has gone.
//
//wire:request "create user object"
type NewUserObject struct {
	Destructor HostCall
	References int
}

// ChangeReferences adds references to a user object, or with a negative change takes them away.
//
//wire:request "retain or release user object"
type ChangeReferences struct {
	Object uint64
	// Graph is their owner, or 0 for the program. With Move, the graph takes them over from the program.
	Graph  uint64
	Change int
	Move   bool
}
