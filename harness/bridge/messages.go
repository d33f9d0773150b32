package bridge

import (
	"encoding/json"
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
)

// These are the messages between a rank and its helper. Each travels as one line of JSON. helper/allcheck_messages.py
// has a TypedDict for each, with the same name and fields, and a test holds the two files together.

// header starts every message to the helper.
type header struct {
	Op string `json:"op"`
	// ID pairs a request with its reply, or an answer with its question.
	ID uint64 `json:"id"`
}

func (h *header) setHeader(to header) { *h = to }

// request is a pointer to a message that gets a [reply]. The comment on each says what the result is, if it has any.
type request interface {
	op() string
	setHeader(header)
}

// libraryName is a key of LIBRARIES in helper/allcheck_server.py.
type libraryName string

const (
	torchLibrary  libraryName = "torch"
	paddleLibrary libraryName = "paddle"
	nixlLibrary   libraryName = "nixl"
	xlaLibrary    libraryName = "xla"
)

// openRequest is the first, and loads the library. Its result is a [description].
type openRequest struct {
	header
	Library     libraryName `json:"library"`
	Backend     string      `json:"backend"`
	TorchDevice string      `json:"torch_device"`
	TorchImport string      `json:"torch_import"`
	// ExactShapes forbids a library that compiles each shape to pad calls to a few.
	ExactShapes bool `json:"exact_shapes"`

	Rank      int    `json:"rank"`
	Size      int    `json:"size"`
	LocalRank int    `json:"local_rank"`
	LocalSize int    `json:"local_size"`
	Address   string `json:"address"`

	// The times are in seconds.
	Timeout      float64 `json:"timeout"`
	TransferPoll float64 `json:"transfer_poll"`
	MarkerSweep  float64 `json:"marker_sweep"`
}

// allocRequest makes a buffer. Its result is a [created].
type allocRequest struct {
	header
	Size   int  `json:"size"`
	OnHost bool `json:"on_host"`
}

type freeRequest struct {
	header
	Buffer uint64 `json:"buffer"`
}

// window is some of a buffer's bytes.
type window struct {
	Buffer uint64 `json:"buffer"`
	Offset int    `json:"offset"`
	Size   int    `json:"size"`
}

// writeRequest is followed by the window's bytes.
type writeRequest struct {
	header
	Window window `json:"window"`
}

// readRequest gets a reply that is followed by the window's bytes, unless it is a failure.
type readRequest struct {
	header
	Window window `json:"window"`
}

// newStreamRequest makes a stream. Its result is a [created].
type newStreamRequest struct {
	header
}

// syncRequest waits for a stream's calls, and fails if one of them has.
type syncRequest struct {
	header
	Stream uint64 `json:"stream"`
}

type destroyStreamRequest struct {
	header
	Stream uint64 `json:"stream"`
}

// connectRequest makes a communicator, whose ranks meet under the key in the store. Its result is a [joined].
type connectRequest struct {
	header
	Key  string `json:"key"`
	Rank int    `json:"rank"`
	Size int    `json:"size"`
}

// splitRequest makes a communicator from another. Its result is a [joined], which is zero for a rank with no color.
type splitRequest struct {
	header
	Comm  uint64 `json:"comm"`
	Color int    `json:"color"`
	Order int    `json:"order"`
}

type destroyRequest struct {
	header
	Comm uint64 `json:"comm"`
}

type abortRequest struct {
	header
	Comm uint64 `json:"comm"`
}

// enqueueRequest has one group of calls. Its reply does not wait for them.
type enqueueRequest struct {
	header
	Calls []callMessage `json:"calls"`
}

// callMessage is a [ccl.Call]. The kind, the dtype and the op go by their names.
type callMessage struct {
	Kind   string `json:"kind"`
	Comm   uint64 `json:"comm"`
	Stream uint64 `json:"stream"`
	Send   window `json:"send"`
	Recv   window `json:"recv"`
	Count  int    `json:"count"`
	DType  string `json:"dtype"`
	Op     string `json:"op"`
	Root   int    `json:"root"`
	Peer   int    `json:"peer"`
}

func (*openRequest) op() string          { return "open" }
func (*allocRequest) op() string         { return "alloc" }
func (*freeRequest) op() string          { return "free" }
func (*writeRequest) op() string         { return "write" }
func (*readRequest) op() string          { return "read" }
func (*newStreamRequest) op() string     { return "new_stream" }
func (*syncRequest) op() string          { return "sync" }
func (*destroyStreamRequest) op() string { return "destroy_stream" }
func (*connectRequest) op() string       { return "connect" }
func (*splitRequest) op() string         { return "split" }
func (*destroyRequest) op() string       { return "destroy" }
func (*abortRequest) op() string         { return "abort" }
func (*enqueueRequest) op() string       { return "enqueue" }

// reply ends the request with the same id. At most one of its other fields is set.
type reply struct {
	ID      uint64          `json:"id"`
	Result  json.RawMessage `json:"result"`
	Failure *failure        `json:"failure"`
}

// description is what the helper has learnt about its library.
type description struct {
	Name      string `json:"name"`
	Transport string `json:"transport"`
	// Device is where the arithmetic is done, and Ordinal where the buffers are: -1 for the host.
	Device  string   `json:"device"`
	Ordinal int      `json:"ordinal"`
	Kinds   []string `json:"kinds"`
	// DTypes holds the ops of each dtype that the library takes.
	DTypes     map[string][]string `json:"dtypes"`
	Split      bool                `json:"split"`
	HostMemory bool                `json:"host_memory"`
	Emulated   []string            `json:"emulated"`
	Notes      []string            `json:"notes"`
}

type created struct {
	Handle uint64 `json:"handle"`
}

type joined struct {
	Handle uint64 `json:"handle"`
	Rank   int    `json:"rank"`
	Size   int    `json:"size"`
}

type failure struct {
	// Kind is a key of errorKinds, or "" for an error of no kind.
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

var errorKinds = map[string]error{
	"unavailable": ccl.ErrUnavailable,
	"invalid":     ccl.ErrInvalidArgument,
	"memory":      ccl.ErrOutOfMemory,
	"timeout":     ccl.ErrTimeout,
	"remote":      ccl.ErrRemote,
}

func (f failure) err() error {
	if kind := errorKinds[f.Kind]; kind != nil {
		return ccl.Errorf(kind, "%s", f.Message)
	}
	return errors.New(f.Message)
}

// question is the helper's use of the rank's store. It gets an [answer].
type question struct {
	ID uint64 `json:"id"`
	// Store is storeSet or storeGet.
	Store string `json:"store"`
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

const (
	storeSet = "set"
	storeGet = "get"
)

// answer has the value that a question asked for, if any, or else the store's error.
type answer struct {
	header
	Value []byte `json:"value"`
	Error string `json:"error"`
}

const answerOp = "answer"

// fromHelper is any message that the helper sends. One of its fields is set.
type fromHelper struct {
	Reply    *reply    `json:"reply"`
	Question *question `json:"question"`
}
