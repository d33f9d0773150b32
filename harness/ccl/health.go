package ccl

// Reading is the value of one sensor.
type Reading[T any] struct {
	Value T
	// Supported is false where the GPU or its driver has no such sensor.
	Supported bool
	// Failure says why a supported sensor could not be read.
	Failure string
}

// Health is what a GPU says of itself. Later releases may add readings.
type Health struct {
	// Driver is the driver's version, and GPUs the number that it manages on this host.
	Driver Reading[string]
	GPUs   Reading[int]
	Model  Reading[string]
	// UncorrectableECC counts errors since the driver was loaded.
	UncorrectableECC Reading[uint64]
	RowRemaps        Reading[RowRemaps]
	// Throttling lists the reasons, of heat or power, for which the clocks are being held down.
	Throttling  Reading[[]string]
	Temperature Reading[Temperature]
	PCIe        Reading[Lanes]
	// Links are the GPU's NVLinks.
	Links  Reading[[]Link]
	Fabric Reading[Fabric]
	// FreeMemory is in bytes.
	FreeMemory Reading[uint64]
	// Power is what the GPU draws, in watts.
	Power          Reading[float64]
	Clocks         Reading[Clocks]
	PCIeGeneration Reading[Generation]
	GPUDirect      Reading[GPUDirect]
}

// Clocks are those of the multiprocessors and of the memory, in MHz.
type Clocks struct{ SM, Memory int }

// Generation is that of a PCIe link, and the highest that this GPU and slot could have.
type Generation struct {
	Now, Max int
	// IsIdle means that the GPU was saving power, which a healthy one does by lowering its generation.
	IsIdle bool
}

// GPUDirect says how a NIC can reach the GPU's memory. It is unsupported on a GPU whose memory none can reach.
type GPUDirect struct {
	// DMABuf means that the driver offers DMA-BUF, and the library may use it. Otherwise the kernel needs a peer-memory module.
	DMABuf bool
}

// RowRemaps is the state of the repair of bad memory rows.
type RowRemaps struct {
	// Pending means that a repair waits for a reset of the GPU.
	Pending, Failed bool
}

// Temperature is in degrees Celsius.
type Temperature struct{ Now, Slowdown int }

// Lanes is the width of a PCIe link, and the most that this GPU and slot could have.
type Lanes struct{ Now, Max int }

// Link is one NVLink.
type Link struct {
	Active bool
	// Errors sums its replay, recovery and CRC counters. They run from the driver's load, and a healthy link has some.
	Errors Reading[uint64]
	// Faults has a line for each error counter that has risen by more than a healthy link's does,
	// since this process first read the GPU's health. It is empty for a healthy link.
	Faults Reading[string]
}

// Fabric is the GPU's registration with an NVSwitch fabric.
type Fabric struct {
	Ready bool
	State string
	// Domain names the GPU's NVLink domain as "CLUSTER-UUID.CLIQUE". It is empty unless that may span hosts.
	Domain string
}

// Incident is an error that a GPU has reported during a run.
type Incident struct {
	// GPU is the UUID.
	GPU, What string
	// Benign is true for an error that a healthy GPU can have: one that a program causes, or a few CRC errors on a link.
	Benign bool
}
