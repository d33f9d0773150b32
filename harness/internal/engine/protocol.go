// Package engine runs bodies on the rank processes of a world, and says what
// became of them. It is both ends of the conversation, and knows nothing of Ginkgo.
package engine

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/verdict"
)

// World is a backend at one size.
type World struct {
	Backend string
	Size    int
	// OnGPUs is true for a backend that may use GPUs. Only one such world lives at a time.
	OnGPUs bool
	// Env holds entries, a line each, that are added to the ranks' environment.
	Env string
	// Timed is [ccl.Seat.Timed].
	Timed bool
	// Hosts is how many the ranks are spread over.
	Hosts int
}

// Plain returns the world as the plan has it, without what a spec has asked of its ranks.
func (w World) Plain() World {
	w.Env, w.Timed = "", false
	return w
}

func (w World) String() string { return w.Backend + " with " + ranklist.Count(w.Size) }

// Config is what the driver has resolved, and every rank is told.
type Config struct {
	Settings ccl.Settings
	Timeout  time.Duration
	Seed     int64
}

// MaxValue is the most bytes that a body's encoded input or result may have.
const MaxValue = 32 << 20

// command goes from the driver to a rank. Every one but an interrupt is answered with a done.
type command struct {
	Start *start `json:",omitempty"`
	Run   *run   `json:",omitempty"`
	Stop  bool   `json:",omitempty"`
	// Survey, and then Poll, go to a process that stands apart from any world.
	Survey    *start `json:",omitempty"`
	Poll      bool   `json:",omitempty"`
	Interrupt bool   `json:",omitempty"`

	// Place goes with a Start. It is the one of places that is the receiver's.
	Place  *place `json:",omitempty"`
	places []place
}

type start struct {
	Config
	World  World
	Limits limits
	// Outline is the digest of the driver's spec tree, or "" if no body will be run.
	Outline string
}

type run struct {
	Body  int
	Input []byte
	// Keys is the prefix of this run's keys in the store.
	Keys string
	// Uneven lists the capabilities that only some of the ranks have.
	Uneven []string
}

// report goes from a rank to the driver. One with nothing set is a sign of progress.
type report struct {
	Fault    *fault    `json:",omitempty"`
	Snapshot *snapshot `json:",omitempty"`
	Done     *done     `json:",omitempty"`
	Waiting  *waiting  `json:",omitempty"`
}

// waiting says that the rank is alive, and inside a call that is taking long.
type waiting struct {
	// SettingUp means that the library may be setting itself up in that call.
	SettingUp bool
}

// fault is a failure that the rank knows of itself.
type fault struct {
	Message, Site, Step string
	Panic               bool
	// Replay holds settings that make the replay shorter.
	Replay map[string]string
	// Unavailable means that the backend cannot run here.
	Unavailable bool
	// Remote means that another rank's leaving came first.
	Remote bool
	// Outline is the rank's spec tree, where that differs from the driver's.
	Outline []string
}

// snapshot answers an interrupt.
type snapshot struct {
	LastCall, Step, Stack string
	InsideCall            bool
}

type done struct {
	Value   []byte
	Remarks []verdict.Remark
	Skipped string
	// Unsupported means that the skip was for something that the device lacks.
	Unsupported bool
	// Declined means that the skip was because the library did not do what the body forced on it.
	Declined bool
	Choices  verdict.Choices `json:",omitzero"`
	// Spent means that the body has released the world's own communicator or stream.
	Spent bool
	// Crashing means that the body is about to kill its process, on purpose.
	Crashing bool
	// DeviceError is the first error that the device returned. After one, the ranks are not trusted again.
	DeviceError string
	// Identity answers a start, and a survey.
	Identity  *Identity
	Inventory *ccl.Inventory
	Incidents []ccl.Incident
}

// Identity says where a rank runs.
type Identity struct {
	Host, Driver string
	// Variables are those of its environment that NCCL reads.
	Variables map[string]string
	ccl.Info
}

// truthfully takes a mock GPU at its name, since a backend cannot tell one from hardware.
func truthfully(info ccl.Info) ccl.Info {
	info.Hardware = info.Hardware && !verdict.IsMock(info.Name)
	return info
}

func digest(outline []string) string {
	if outline == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(outline, "\x00"))))
}
