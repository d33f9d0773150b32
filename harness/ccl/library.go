package ccl

// Choices is what a library's own log says that it has chosen on one rank, since the device was opened.
// A field is empty where the log is silent.
type Choices struct {
	// Release is the library's own account of its version, such as "2.32.3+cuda12.9".
	Release string
	// Network is what it would use between hosts, such as "IB" or "Socket".
	Network string
	// Fallback is the library's reason for using plain sockets. It is empty on any other network, and where the user chose sockets.
	Fallback string
	// Transports lists the ways in which it has connected this rank to others, such as "P2P/CUMEM".
	Transports []string
	// Algorithms counts collectives by their algorithm and protocol, such as "Ring/LL": the names that NCCL_ALGO
	// and NCCL_PROTO take, joined by a slash, however the log spells them. NCCL logs a call only on its communicator's rank 0.
	Algorithms map[string]int
	// HasSwitch means that the library may have a switch make a reduction. SwitchCalls counts those of Algorithms that used one.
	HasSwitch   bool
	SwitchCalls int
}

// Defect is what a known defect of the library's release does to one call. The zero Defect does nothing.
type Defect struct {
	// Description says what goes wrong, where that is documented, and which release fixes it.
	Description string
	// Refused means that the library has been seen to refuse such a call, which must then not be enqueued.
	Refused bool
	// Unwritten is how many elements at the end of the output the library may leave as they were.
	Unwritten int
}

// DefectError is the failure of a call for a known defect of the library's release, which could not be foreseen.
// Every rank of the call gets one, and its communicator is of no more use.
type DefectError struct {
	// Description is as in [Defect].
	Description string
	Err         error
}

func (e *DefectError) Error() string {
	return e.Err.Error() + "\nthis is a known defect: " + e.Description
}
func (e *DefectError) Unwrap() error { return e.Err }
