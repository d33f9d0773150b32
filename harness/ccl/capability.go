package ccl

// Capability is something that a device may declare and a spec may need: a
// [Kind], a [DType] (it can be moved), a [Reduction] or a [Feature].
type Capability interface {
	String() string
	capability()
}

// Reduction is the capability of reducing one dtype with one op.
type Reduction struct {
	DType DType
	Op    Op
}

func (r Reduction) String() string { return r.Op.String() + " of " + r.DType.String() }

// Feature is an optional part of the contract.
type Feature string

// The features.
const (
	// Split means that [Device.Split] works.
	Split Feature = "split"
	// Abort means that [Device.Abort] ends calls which are still pending.
	Abort Feature = "abort"
	// HostMemory means that [Device.Alloc] accepts [Host].
	HostMemory Feature = "host memory"
	// PeerMemory means that [Device.Alloc] accepts the location of another rank's GPU on this host, for a [Copy].
	PeerMemory Feature = "peer memory"
	// Strict means that misuse gets an [ErrMisuse], never a hang, a crash or wrong data.
	Strict Feature = "strict"
	// StreamEvents means that [Extras.Events] is set.
	StreamEvents Feature = "stream events"
	// Finalize means that [Extras.Finalize] is set.
	Finalize Feature = "finalize"
	// HealthReadings means that [Extras.Health] is set.
	HealthReadings Feature = "health readings"
	// Tuning means that NCCL_ALGO and NCCL_PROTO choose how the library runs a collective.
	Tuning Feature = "NCCL_ALGO and NCCL_PROTO"
)

// The features by which a library is called as frameworks call it.
const (
	// GraphCapture means that [Extras.Graphs] is set.
	GraphCapture Feature = "graphs"
	// LibraryMemory means that [Device.Alloc] accepts [InLibrary].
	LibraryMemory Feature = "allocator of its own"
	// ManagedMemory means that [Device.Alloc] accepts [Managed], and that any call may use such memory, or that of the [Host].
	ManagedMemory Feature = "managed memory"
	// RegisteredBuffers and SymmetricWindows each mean that [Extras.Registrations] is set, and has that kind.
	RegisteredBuffers Feature = "registered buffers"
	SymmetricWindows  Feature = "symmetric windows"
	// PreMulSum means that [Extras.PreMuls] is set, for every dtype that the device can sum.
	PreMulSum Feature = "PreMulSum"
	// ThreadsAndDefaultStreams means that [Extras.Threads] is set.
	ThreadsAndDefaultStreams Feature = "default streams"
	// CommConfigs and Shrink each mean that [Extras.Comms] is set, and has those methods.
	CommConfigs Feature = "configs of communicators"
	Shrink      Feature = "shrink"
	// SeveralRanksInProcess means that [Extras.LocalRanks] is set.
	SeveralRanksInProcess Feature = "second rank in a process"
)

// The guarantees. Breaking one fails a device that declares it, and is reported as a finding on any other.
const (
	// EqualOnAllRanks means that an all-reduce which rounds gives every rank the same bits.
	EqualOnAllRanks Feature = "equal bits on all ranks"
	// Repeatable means that a reduction which rounds gives the same bits whenever it is repeated.
	// It is not demanded of a sum that [Choices] shows to have been made in a switch.
	Repeatable Feature = "equal bits from a repeated call"
	// Saturating means that an fp8 result which overflows is the largest finite value.
	Saturating Feature = "fp8 saturation"
	// UnchangedInputs means that a call which is not in place leaves its send buffer as it was.
	UnchangedInputs Feature = "unchanged inputs"
)

func (f Feature) String() string { return string(f) }

func (Kind) capability()      {}
func (DType) capability()     {}
func (Reduction) capability() {}
func (Feature) capability()   {}

// Capabilities is the set that a device declares, keyed by each capability's name.
type Capabilities map[string]bool

// Declare returns the set of the given kinds, the given dtypes, and every
// reduction of those dtypes with the given ops.
func Declare(kinds []Kind, dtypes []DType, ops []Op) Capabilities {
	set := Capabilities{}
	for _, kind := range kinds {
		set.Add(kind)
	}
	for _, dtype := range dtypes {
		set.Add(dtype)
		for _, op := range ops {
			set.Add(Reduction{DType: dtype, Op: op})
		}
	}
	return set
}

// Add declares more capabilities, and returns c.
func (c Capabilities) Add(more ...Capability) Capabilities {
	for _, capability := range more {
		c[capability.String()] = true
	}
	return c
}

// Has reports whether the capability is declared.
func (c Capabilities) Has(capability Capability) bool { return c[capability.String()] }

// Require returns an [ErrUnsupported] that names the first of the capabilities that the device does not declare,
// or nil if it declares them all.
func (i Info) Require(capabilities ...Capability) error {
	for _, capability := range capabilities {
		if !i.Capabilities.Has(capability) {
			return Errorf(ErrUnsupported, "%s does not declare %s", i.Library, capability.String())
		}
	}
	return nil
}

// Takes is [Info.Require] for what the call needs: its kind, its dtype and its reduction.
func (i Info) Takes(call Call) error {
	switch {
	case call.Kind == Barrier:
		return i.Require(call.Kind)
	case call.Kind.Reduces():
		return i.Require(call.Kind, call.DType, Reduction{DType: call.DType, Op: call.Op})
	default:
		return i.Require(call.Kind, call.DType)
	}
}
