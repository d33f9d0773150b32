package wire

// Reply is the hub's answer to a request.
type Reply struct {
	Result Result
	// Err keeps its message and its kind (see [StatusOf]) across a socket, and nothing else.
	Err error
}

// Result is what a request yields. A request's comment says which field it sets, and the others are zero.
type Result struct {
	// Handle names what the request has created. It is never 0, and the hub never gives the same one twice.
	Handle uint64
	Comm   CommInfo
	// EventTime is when an event happened, in nanoseconds on the hub's clock. It is 0 for one that was never recorded.
	EventTime int64
	Reading   Reading
	Memory    MemoryInfo
	Stream    StreamInfo
	Capture   CaptureInfo
	Node      NodeInfo
	Update    UpdateInfo
	HostCall  HostCall
	// WakesHost says that a host call is to come, for which the client's host thread must ask.
	// It is set for [EnqueueHostCall], and for the requests about graphs.
	WakesHost bool
	// MayGoQuiet is set for an [Enqueue] after which the client may use [Enqueue.IsQuiet].
	MayGoQuiet bool
	// Number is any other answer that is one integer.
	Number int64
}

// CommInfo is a rank's place in a communicator.
type CommInfo struct {
	Rank int
	// Size is 0 for a rank that a split has left out. Its handle is then released.
	Size int
}

// Reading is a sensor's answer.
type Reading struct {
	Value int64
	// NVMLResult is the nvmlReturn_t that goes with it, so 0 if the value holds.
	NVMLResult int64
}

// Status is the kind of a reply's error.
type Status int

// A kind comes before any kind that includes it.
const (
	StatusOK Status = iota
	StatusBadContext
	StatusBadHandle
	StatusIllegalState
	StatusNotPermitted
	StatusCaptureUnsupported
	StatusCaptureInvalidated
	StatusCaptureMerge
	StatusCaptureUnmatched
	StatusCaptureUnjoined
	StatusCaptureIsolation
	StatusCaptureImplicit
	StatusCapturedEvent
	StatusCaptureWrongThread
	StatusUpdateFailed
	StatusNoSuchNode
	// StatusBadLaunch and the four after it are what a library gives itself.
	StatusBadLaunch
	StatusLaunchTooLarge
	StatusBadKernel
	StatusBadSymbol
	StatusNoFile
	StatusInvalid
	StatusMismatch
	StatusDeadlock
	StatusLeak
	StatusExited
	StatusHang
	StatusMisuse
	StatusNoMemory
	StatusTimeout
	StatusAborted
	StatusRemote
	StatusNotReady
	StatusBadRequest
	StatusCrash
	StatusUnsupported
	// StatusNoHub says that the hub lacks the descriptors or the memory to serve.
	// A client also gives it to itself when it cannot reach the hub.
	StatusNoHub
)

// Sensor is something that NVML or CUDA can tell about a GPU.
type Sensor int

// Memory is in bytes, and temperatures in degrees Celsius. A sensor that says yes or no reads 1 or 0.
const (
	// SensorModel is 0 for the usual model of GPU, and 1 for another.
	SensorModel Sensor = iota
	SensorMemoryTotal
	SensorMemoryFree
	// SensorECC counts uncorrected memory errors.
	SensorECC
	SensorRemapPending
	SensorRemapFailed
	// SensorThrottle is NVML's mask of the reasons for which the clocks are held down.
	SensorThrottle
	SensorTemperature
	// SensorSlowdown is the temperature from which the GPU slows down.
	SensorSlowdown
	// SensorLanes is the current width of the PCIe link.
	SensorLanes
	SensorMaxLanes
	// SensorLinkActive is the first of the sensors that have a value for each NVLink.
	SensorLinkActive
	SensorLinkReplays
	SensorLinkRecoveries
	SensorLinkCRC
	SensorLinkSymbolErrors
	// SensorLinkInterfaces is the sum of the ways in which NVML offers the link's errors. It is the last sensor of a link.
	SensorLinkInterfaces
	SensorFabricState
	SensorFabricStatus
	// SensorXid has a value for each Xid that the GPU has raised, in order, and is 0 past the last.
	SensorXid
	// SensorProcess has the id of each process that uses the GPU, and is 0 past the last. SensorProcessMemory has what each has allocated there.
	SensorProcess
	SensorProcessMemory
	// SensorBusy says whether any stream of the GPU has work that is not complete.
	SensorBusy
	// SensorGeneration is the current generation of the PCIe link.
	SensorGeneration
	SensorMaxGeneration
	// SensorPerformanceState is 0 for the highest.
	SensorPerformanceState
	// SensorFirmware is the last part of the version of the VBIOS.
	SensorFirmware
)

// The ways in which NVML offers an NVLink's errors.
const (
	// LinkCounters is nvmlDeviceGetNvLinkErrorCounter.
	LinkCounters = 1 << iota
	// LinkFields is nvmlDeviceGetFieldValues, with the fields from before NVLink 5.
	LinkFields
	// LinkFieldsV5 is nvmlDeviceGetFieldValues, with the fields of NVLink 5.
	LinkFieldsV5
)
