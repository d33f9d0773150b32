// Package settings holds what the user has asked of a run, as one typed struct.
//
// [Load] reads the defaults, then ginkgo.yml, then the environment, then flags, and checks every value.
// To add a setting, add a field to [Settings] and an entry to the table in keys.go: its key in the file, its variable,
// its flag and its text in reports all follow from that entry.
package settings

import (
	"regexp"
	"time"
)

// Settings is every setting, checked. It survives encoding/json, which is how it reaches rank processes.
//
// Where a setting has no default, zero or nil means that the user gave none. A nil list means "auto".
// A copy shares its lists with the original: replace a list, and do not change its items.
type Settings struct {
	Backends []string
	Ranks    []int
	MaxPeers int
	Level    Level

	LabelFilter string
	Focus       string
	Seed        *int64
	// Calls is the text of the calls that a failure's replay command gives. Package verify parses it.
	Calls         string
	Soak          time.Duration
	KnownFailures []KnownFailure

	Deadline           time.Duration
	Timeout            time.Duration
	InitTimeout        time.Duration
	FailOnKnownDefects bool
	NoBlame            bool

	Sysfs       string
	ReportDir   string
	MetricsFile string
	Python      string

	Launcher    string
	Coordinator string
	JobSize     int
	JobID       string
	JoinTimeout time.Duration

	// Baseline is the path of an earlier report, and BaselineTolerance is in percent.
	Baseline          string
	BaselineTolerance *float64

	Expect Expect
	Bench  Bench
	Groups Groups
	Burn   Burn
	Torch  Torch
	NCCL   NCCL
	Mock   Mock

	// File is the ginkgo.yml that was read, if any.
	File string
	// Origins says, by key, where each item of a value was given: "ginkgo.yml:3", a variable or a flag.
	// A default has no entry. [Settings.Refuse] reads it.
	Origins map[string][]string
}

// Level is how thorough the specs are.
type Level string

// The levels.
const (
	Quick Level = "quick"
	Full  Level = "full"
)

// KnownFailure is a spec that the user expects to fail.
type KnownFailure struct {
	// Spec is matched against the spec's full text.
	Spec   *regexp.Regexp
	Reason string
}

// Torch configures the backends that run in PyTorch.
type Torch struct {
	Device string
	Import string
}

// NCCL configures the binding to NCCL and RCCL.
type NCCL struct {
	Library   string
	ShareGPUs bool
}

// Mock configures the mock machine.
type Mock struct {
	// Fault is the text of a fault or of an unhealthy state. The mock parses it.
	Fault   string
	Devices int

	// These concern a program under "allcheck mock".
	SkipKernels      bool
	AllowOverlap     bool
	AllowQueriesOnly bool
	PlainTorch       bool
}

// Values with a meaning of their own.
const (
	// Auto is the text of a list, or of the launcher, that allcheck chooses itself.
	Auto = "auto"
	// NoLauncher is the launcher of a process that runs alone, whatever its environment says.
	NoLauncher = "none"
	// All is the text that stands for every dtype, op or root.
	All = "all"
	// AllRoots is the [Bench.Root] that stands for each rank in turn.
	AllRoots = -1
)
