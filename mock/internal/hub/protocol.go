package hub

import (
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Op is what a request asks for. Each comment gives the arguments, then the values of the reply.
type Op uint32

// The operations. Those that wait take, as their second argument, 1 if no other thread of the client could make a call meanwhile.
const (
	OpHello         Op = iota // client token, host, job rank or -1; must come first
	OpCancel                  // ends this session's wait, if any; has no reply of its own
	OpGoodbye                 // reports the client's leaks
	OpGiveUp                  // aborts every communicator and releases everything, with no blame
	OpCheckpoint              // ends the client's epoch
	OpAlloc                   // location, size -> buffer
	OpFree                    // buffer, offset
	OpWrite                   // buffer, offset, size; the bytes follow the request
	OpRead                    // buffer, offset, size; the bytes follow the reply
	OpNewStream               // device -> stream
	OpSync                    // stream; waits
	OpDestroyStream           // stream
	OpNewID                   // -> id
	OpConnect                 // id, rank, size, device -> comm, not yet ready
	OpSplit                   // comm, color, key -> comm, not yet ready
	OpAwaitComm               // comm; waits -> rank, size; the size is 0, and the comm gone, for no color
	OpDestroy                 // comm; waits
	OpAbort                   // comm
	OpEnqueue                 // the calls
)

// Request is one message from a client.
type Request struct {
	Op   Op
	Args [4]int64
	// Site is the caller's source line.
	Site  string
	Calls []Call
	// Data is the source of OpWrite, or the destination of OpRead.
	Data []byte
}

// Call is a call with its source line.
type Call struct {
	ccl.Call
	Site string
}

// Values are the numbers in a reply.
type Values [2]int64

type reply struct {
	values Values
	err    error
	// window is the device memory that OpWrite or OpRead may now touch, outside the hub's lock.
	window []byte
}

// A status is an index into this list. A kind comes before the kinds that include it.
var statuses = []error{
	nil, ccl.ErrInvalidArgument, ccl.ErrMismatch, ccl.ErrDeadlock, ccl.ErrLeak, errExited, ccl.ErrMisuse,
	ccl.ErrOutOfMemory, ccl.ErrTimeout, ccl.ErrAborted, ccl.ErrRemote, errProtocol,
}

var errProtocol = errors.New("bad request")

func statusOf(err error) uint32 {
	for status, kind := range statuses {
		if errors.Is(err, kind) {
			return uint32(status)
		}
	}
	return uint32(len(statuses) - 1)
}

func errorOf(status uint32, message string) error {
	if status == 0 {
		return nil
	}
	return ccl.Errorf(statuses[min(int(status), len(statuses)-1)], "%s", message)
}
