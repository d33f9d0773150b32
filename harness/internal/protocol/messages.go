// Package protocol defines what the driver and its ranks say to each other, and the terms that both use.
//
// The driver sends a [Command] to every rank of a group. Each rank answers with any number of [Report] messages, of which
// the last holds a [Done]. Messages travel as JSON. Both ends are copies of one executable, so the format has no version.
package protocol

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/verdict"
)

// MaxValue is the most bytes that a body's encoded input or result may have.
const MaxValue = 32 << 20

// Command goes from the driver to a rank or a monitor. Exactly one field is set.
type Command struct {
	// Start, Run and Stop are the life of a rank.
	Start *Start `json:",omitempty"`
	Run   *Run   `json:",omitempty"`
	Stop  bool   `json:",omitempty"`
	// Survey and Poll are the life of a monitor, which belongs to no world. Poll asks for the incidents since the last.
	Survey *Survey `json:",omitempty"`
	Poll   bool    `json:",omitempty"`
	// Reach is the whole life of a process that tries the links of its host.
	Reach *Reach `json:",omitempty"`
	// Interrupt comes while another command is under way. It asks for a [Snapshot], and cancels that command.
	Interrupt bool `json:",omitempty"`
}

// Start has a rank build its specs, open its device and join the world's communicator.
type Start struct {
	Config Config
	World  World
	Place  Place
	Limits Limits
	// BackendTimeout is [ccl.Seat.Timeout].
	BackendTimeout time.Duration
	// Outline is the [Digest] of the driver's spec tree, or "" if no body will be run.
	Outline string
}

// Run has a rank run one body.
type Run struct {
	// Body numbers the world's bodies in the order of their declaration.
	Body  int
	Input []byte
	// KeyPrefix sets this run's keys apart in the store.
	KeyPrefix string
	// Uneven lists the capabilities that only some of the ranks have.
	Uneven []string `json:",omitempty"`
}

// Survey has a monitor list a backend's GPUs.
type Survey struct {
	Config  Config
	Backend string
}

// Reach has a process listen on its host's address, and connect to its neighbours in its job: see partition.Neighbours.
type Reach struct {
	Address string
	// Timeout is that of one connection.
	Timeout time.Duration
}

// Report goes from a rank to the driver. At most one field is set, and a report with none is a sign of progress.
type Report struct {
	Waiting *Waiting `json:",omitempty"`
	Failure *Failure `json:",omitempty"`
	// Wrong is a wrong result that the body has found and not yet failed for.
	Wrong    *Failure  `json:",omitempty"`
	Snapshot *Snapshot `json:",omitempty"`
	Done     *Done     `json:",omitempty"`
}

// Waiting says that the rank is alive, and inside a call that is taking long.
type Waiting struct {
	// SettingUp means that the library may be setting itself up in that call.
	SettingUp bool
}

// Failure is what a rank knows to have gone wrong with it. A rank sends only its first.
type Failure struct {
	Message string
	// Site is the line of the spec, as "file.go:88", and Step what the body last gave to By. Either may be "".
	Site string
	Step string
	// Panic means that the failure is a panic, and not a failed assertion.
	Panic bool
	// Unavailable means that the backend cannot run here, or that the machine has run out of something.
	Unavailable bool
	// Remote means that the device had first reported another rank's leaving.
	Remote bool
	// AfterError means that the device's latest call, or the store's, had failed. TimedOut means that its first error was a timeout.
	AfterError bool
	TimedOut   bool
	// Replay holds settings, by key, with which the failure shows sooner.
	Replay map[string]string
	// Outline is the rank's spec tree if that differs from the driver's, and otherwise nil.
	Outline []string
}

// Snapshot says what a rank was doing when it was interrupted.
type Snapshot struct {
	// LastCall describes the latest call of the device or the store, and InsideCall is true if that had not returned.
	LastCall   string
	InsideCall bool
	// InStore means that the call is a wait for other ranks' keys. StoreSite is then the line that made it, if one is known.
	InStore   bool
	StoreSite string
	Step      string
	// Stack holds the body's own frames, a line each.
	Stack string
}

// Done ends the answer to a command, whether or not that failed.
type Done struct {
	// Value, Skip, Remarks and Choices answer a [Run].
	Value   []byte           `json:",omitempty"`
	Skip    *Skip            `json:",omitempty"`
	Remarks []verdict.Remark `json:",omitempty"`
	Choices verdict.Choices  `json:",omitzero"`

	// After any of the next three, the rank group runs no further body.
	// Spent means that the body has released the world's own communicator or stream.
	Spent bool `json:",omitempty"`
	// Crashing means that the body is about to kill its process, on purpose.
	Crashing bool `json:",omitempty"`
	// DeviceError is the first error that the device returned.
	DeviceError string `json:",omitempty"`

	// Identity answers a [Start] and a [Survey], Inventory a survey, and Incidents a poll.
	Identity  *Identity      `json:",omitempty"`
	Inventory *ccl.Inventory `json:",omitempty"`
	Incidents []ccl.Incident `json:",omitempty"`
	// Unreached answers a [Reach]. It says, by their numbers, why processes could not be reached.
	Unreached map[int]string `json:",omitempty"`
}

// SkipKind says why a body ended early without failing.
type SkipKind string

// The kinds of skip. Each is also the word that opens the spec's message.
const (
	// Skipped is the body's own choice.
	Skipped SkipKind = "skipped"
	// Unsupported is for lack of something in the world.
	Unsupported SkipKind = "unsupported"
	// Declined is because the library did not do what the body forced on it.
	Declined SkipKind = "not run"
)

// Skip is the end of a body that neither passed nor failed.
type Skip struct {
	Kind   SkipKind
	Reason string
}

func (s Skip) String() string { return string(s.Kind) + ": " + s.Reason }

// Encode returns a message as it travels.
func Encode[M Command | Report](message M) []byte {
	data, err := json.Marshal(message)
	if err != nil {
		panic(fmt.Sprintf("a message holds a value that JSON cannot carry: %v", err))
	}
	return data
}

// Decode reverses [Encode].
func Decode[M Command | Report](data []byte) (M, error) {
	var message M
	err := json.Unmarshal(data, &message)
	return message, err
}

// Digest returns a short text that is equal for equal outlines of a spec tree, and "" for a nil one.
func Digest(outline []string) string {
	if outline == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(outline, "\x00"))))
}
