package timing

// Binding is the timing of the binding to NCCL, RCCL and NVML.
type Binding struct{}

var binding = Binding{}
