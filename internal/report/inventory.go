package report

// Inventory is what the run ran on.
type Inventory struct {
	Hosts []Host `json:"hosts"`
}

// Host is one host of the job.
type Host struct {
	Name string `json:"name"`
	// Serial is the chassis's serial number.
	Serial    string    `json:"serial,omitempty"`
	Driver    string    `json:"driver,omitempty"`
	NICs      []NIC     `json:"nics,omitempty"`
	GPUs      []GPU     `json:"gpus,omitempty"`
	Libraries []Library `json:"libraries,omitempty"`
	// Variables holds the host's NCCL_* environment variables.
	Variables map[string]string `json:"variables,omitempty"`
}

// GPU is one device of a host.
type GPU struct {
	Index  int    `json:"index"`
	UUID   string `json:"uuid,omitempty"`
	Model  string `json:"model"`
	Serial string `json:"serial,omitempty"`
	// Firmware is the version of its VBIOS.
	Firmware string `json:"firmware,omitempty"`
}

// NIC is one RDMA device of a host.
type NIC struct {
	// Name is the kernel's, such as mlx5_0.
	Name  string `json:"name"`
	Model string `json:"model,omitempty"`
	// GUID tells it from every other, as a serial number does.
	GUID     string `json:"guid,omitempty"`
	Firmware string `json:"firmware,omitempty"`
}

// Library is what a backend loaded.
type Library struct {
	Backend string `json:"backend"`
	Path    string `json:"path,omitempty"`
	Version string `json:"version"`
}
