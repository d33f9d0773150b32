package ccl

import "fmt"

// Kind says what a [Call] does.
type Kind uint8

// The kinds of call. Copy moves Count elements from Send to Recv and needs no communicator.
const (
	AllReduce Kind = iota
	Reduce
	Broadcast
	AllGather
	ReduceScatter
	AllToAll
	Gather
	Scatter
	Send
	Recv
	Barrier
	Copy
)

var kindNames = [...]string{
	"all-reduce", "reduce", "broadcast", "all-gather", "reduce-scatter", "all-to-all",
	"gather", "scatter", "send", "recv", "barrier", "copy",
}

// Kinds lists every kind of call.
func Kinds() []Kind { return upTo[Kind](len(kindNames)) }

// String gives the name that messages and settings use, such as "all-reduce".
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("kind(%d)", k)
	}
	return kindNames[k]
}

// Reduces reports whether calls of this kind use [Call.Op].
func (k Kind) Reduces() bool { return k == AllReduce || k == Reduce || k == ReduceScatter }

// HasRoot reports whether calls of this kind use [Call.Root].
func (k Kind) HasRoot() bool { return k == Reduce || k == Broadcast || k == Gather || k == Scatter }

// HasPeer reports whether calls of this kind use [Call.Peer].
func (k Kind) HasPeer() bool { return k == Send || k == Recv }

// Call is one collective or transfer to enqueue. Fields that its kind does not use are ignored.
type Call struct {
	Kind   Kind
	Comm   Comm
	Stream Stream
	// Send is the input, and Recv the output. [Call.Bytes] says how long each must be.
	Send Buffer
	Recv Buffer
	// Count is in elements. Where a buffer holds one block for each rank, it is the length of one block.
	Count int
	DType DType
	Op    Op
	// Root and Peer are ranks of Comm.
	Root int
	Peer int
	// PreMul, if it is set, scales the input of a reduction, whose Op must be Sum.
	PreMul PreMul
}

// String describes c as in "reduce(sum, float32 x 1024, root 0)".
func (c Call) String() string {
	data := fmt.Sprintf("%s x %d", c.DType, c.Count)
	if c.Kind.Reduces() {
		data = c.Op.String() + ", " + data
		if c.PreMul != (PreMul{}) {
			data = "premul" + data
		}
	}
	switch {
	case c.Kind == Barrier:
		data = ""
	case c.Kind.HasRoot():
		data += fmt.Sprintf(", root %d", c.Root)
	case c.Kind == Send:
		data += fmt.Sprintf(", to %d", c.Peer)
	case c.Kind == Recv:
		data += fmt.Sprintf(", from %d", c.Peer)
	}
	return fmt.Sprintf("%s(%s)", c.Kind, data)
}

// IsEmpty reports whether c succeeds without the other ranks. As in NCCL, a
// collective of no elements does, while an empty send must still meet its recv.
func (c Call) IsEmpty() bool { return c.Count == 0 && !c.Kind.HasPeer() && c.Kind != Barrier }

// Bytes returns how much of Send this rank's call reads and how much of Recv it writes.
func (c Call) Bytes() (send, recv int) {
	block := c.Count * c.DType.Size()
	all := block * c.Comm.Size
	onRoot := func(size int) int {
		if c.Comm.Rank == c.Root {
			return size
		}
		return 0
	}
	switch c.Kind {
	case AllReduce, Copy:
		return block, block
	case Reduce:
		return block, onRoot(block)
	case Broadcast:
		return onRoot(block), block
	case AllGather:
		return block, all
	case ReduceScatter:
		return all, block
	case AllToAll:
		return all, all
	case Gather:
		return block, onRoot(all)
	case Scatter:
		return onRoot(all), block
	case Send:
		return block, 0
	case Recv:
		return 0, block
	default:
		return 0, 0
	}
}
