package hub

import (
	"errors"
	"fmt"
	"os"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Op is what a request asks for. Each comment gives the arguments, then the values of the reply.
type Op uint32

// The operations. Those that wait take a [Mode] as their second argument. The drop-in's protocol.h lists them too.
const (
	OpHello          Op = iota // client token, host, job rank or -1, 1 if supervised; must come first
	OpCancel                   // ends this session's wait, if any; has no reply of its own
	OpGoodbye                  // reports the client's leaks
	OpGiveUp                   // aborts every communicator and releases everything, with no blame
	OpCheckpoint               // ends the client's epoch
	OpReport                   // 1 if it is a call that the mock lacks, the thread's GPU; records, and returns, what the site describes
	OpSensor                   // GPU, sensor, index -> value, status
	OpAlloc                    // location, size, 1 to share it -> buffer; if it could be shared, a descriptor comes with the reply
	OpFree                     // buffer, offset
	OpWrite                    // buffer, offset, size, 1 if the client will copy to its own mapping; else the bytes follow the request
	OpRead                     // the same; the bytes follow the reply
	OpNewStream                // device, [StreamKind] -> stream
	OpSync                     // stream; waits
	OpSyncDevice               // device; waits
	OpDestroyStream            // stream
	OpNewEvent                 // device -> event
	OpRecord                   // event, stream
	OpWaitEvent                // event, stream
	OpSyncEvent                // event; waits -> the time in nanoseconds, or 0 if never recorded
	OpDestroyEvent             // event
	OpClaimHost                // a hash of NCCL_HOSTID, which lets ranks that differ in it share a GPU
	OpNewID                    // -> id
	OpConnect                  // id, rank, size, device -> comm, not yet ready
	OpSplit                    // comm, color, key -> comm, not yet ready
	OpAwaitComm                // comm; waits -> rank, size; the size is 0, and the comm gone, for no color
	OpFinalize                 // comm; waits
	OpDestroy                  // comm; waits
	OpAbort                    // comm
	OpEnqueue                  // 1 if NCCL may block the caller until the other ranks launch, 1 to send the reply only with the next; the calls
	OpRegister                 // comm, buffer, offset, size -> registration
	OpRegisterWindow           // the same, as a collective call
	OpDeregister               // comm, registration
	OpReset                    // device; destroys the client's streams and events on it
)

// Mode is how a request waits.
type Mode = int64

// The modes.
const (
	// Block waits while other threads of the client may go on making calls.
	Block Mode = iota
	// BlockAlone waits on the client's only thread, so the client can make no call meanwhile.
	BlockAlone
	// Poll does not wait, and is answered with the status "not ready".
	Poll
)

// StreamKind says how a stream is ordered against the others of its GPU, as in CUDA.
type StreamKind = int64

// The kinds of stream.
const (
	// IndependentStream is ordered against no other.
	IndependentStream StreamKind = iota
	// BlockingStream waits for the default stream, and that for it.
	BlockingStream
	// DefaultStream is CUDA's null stream, which nobody destroys.
	DefaultStream
	// ThreadStream is a thread's own default stream: a blocking one, which nobody destroys.
	ThreadStream
)

// kindFill is a call that only C programs make: it sets Count bytes of Recv to Root.
const kindFill ccl.Kind = 100

// Request is one message from a client.
type Request struct {
	Op   Op
	Args [4]int64
	// Thread is the caller's id in the kernel, or 0.
	Thread int64
	// Site is the caller's source line.
	Site  string
	Calls []Call
	// Data is the source of OpWrite, or the destination of OpRead.
	Data []byte
}

// carries reports whether this is a read or a write, as op says, whose bytes go over the socket.
func (r Request) carries(op Op) bool { return r.Op == op && r.Args[3] == 0 }

// copy moves the request's data to or from the device memory that the hub has allowed it.
func (r Request) copy(window []byte) {
	if r.Op == OpWrite {
		copy(window, r.Data)
	} else {
		copy(r.Data, window)
	}
}

// Call is a call with its source line.
type Call struct {
	ccl.Call
	Site   string
	effect faults.Effect
}

func (c *Call) text() string {
	if c.Kind == kindFill {
		return fillText(c.Count)
	}
	return c.String()
}

func fillText(size int) string { return fmt.Sprintf("fill(%d bytes)", size) }

// Values are the numbers in a reply.
type Values [2]int64

type reply struct {
	values Values
	err    error
	// window is the device memory that OpWrite or OpRead may now touch, outside the hub's lock.
	window []byte
	// owner keeps the window mapped.
	owner *allocation
	// shared is the descriptor to pass with the reply.
	shared *os.File
}

// A status is an index into this list. A kind comes before the kinds that include it.
var statuses = []error{
	nil, ccl.ErrInvalidArgument, ccl.ErrMismatch, ccl.ErrDeadlock, ccl.ErrLeak, errExited, errHang, ccl.ErrMisuse,
	ccl.ErrOutOfMemory, ccl.ErrTimeout, ccl.ErrAborted, ccl.ErrRemote, errNotReady, errProtocol, errCrash, ccl.ErrUnsupported,
}

var (
	errNotReady = wire.ErrNotReady
	errProtocol = wire.ErrBadRequest
)

func statusOf(err error) uint32 {
	for status, kind := range statuses {
		if errors.Is(err, kind) {
			return uint32(status)
		}
	}
	return statusOf(errProtocol)
}

func errorOf(status uint32, message string) error {
	if status == 0 {
		return nil
	}
	return ccl.Errorf(statuses[min(int(status), len(statuses)-1)], "%s", message)
}
