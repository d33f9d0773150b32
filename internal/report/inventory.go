package report

// Inventory is what the run ran on.
type Inventory struct {
	Hosts []Host `json:"hosts"`
}

// Host is one host of the job.
type Host struct {
	Name string `json:"name"`
	// Serial is the machine's serial number, which only root may read.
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
	// PCIAddress says which slot it is in.
	PCIAddress string `json:"pci_address,omitempty"`
	NUMANode   *int   `json:"numa_node,omitempty"`
	// NearestNICs names the active RDMA devices that are nearest to it on the bus.
	NearestNICs []string `json:"nearest_nics,omitempty"`
}

// NIC is one RDMA device of a host.
type NIC struct {
	// Name is the kernel's, such as mlx5_0.
	Name  string `json:"name"`
	Model string `json:"model,omitempty"`
	// GUID tells it from every other, as a serial number does.
	GUID     string `json:"guid,omitempty"`
	Firmware string `json:"firmware,omitempty"`
	Ports    []Port `json:"ports,omitempty"`
}

// Port is one port of a NIC, as it was when the run began.
type Port struct {
	Number int `json:"number"`
	// LinkLayer and State are the kernel's words, such as "InfiniBand" and "ACTIVE".
	LinkLayer string `json:"link_layer"`
	State     string `json:"state"`
	// Gbps is the rate of an active port, in 1e9 bits a second.
	Gbps float64 `json:"rate_gbit,omitempty"`
}

// Library is what a backend loaded.
type Library struct {
	Backend string `json:"backend"`
	Path    string `json:"path,omitempty"`
	Version string `json:"version"`
}
