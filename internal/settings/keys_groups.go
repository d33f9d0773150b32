package settings

// Groups says which parts of the fabric to time side by side, and how to learn of them.
type Groups struct {
	// Kinds are among "host", "rail", "domain" and "switch".
	Kinds []string
	// KubernetesNode is the path, on each host, of its Node as JSON.
	KubernetesNode string
	// Either of these gives the mock a fabric, whose hosts have [Mock.Devices] ranks each.
	MockHostsPerSwitch, MockHostsPerDomain int
}

// HasMockFabric reports whether ranks that have no real GPU are to be taken for those of mock hosts.
func (g Groups) HasMockFabric() bool { return g.MockHostsPerSwitch > 0 || g.MockHostsPerDomain > 0 }

func (s *Settings) groupKeys() []Key {
	return []Key{{
		Name: "bench.groups", Default: Auto, value: list(&s.Groups.Kinds, oneOf("host", "rail", "domain", "switch")),
		Help: "also time these side by side: any of host, rail, domain and switch (default: host and rail in a job of several hosts)",
	}, {
		Name: "kubernetes-node", value: path(&s.Groups.KubernetesNode),
		Help: "file on each host with its Kubernetes Node as JSON, whose labels name its switch",
	}, {
		Name: "mock.hosts-per-switch", value: single(&s.Groups.MockHostsPerSwitch, wholeNumber(1, maxRanks)),
		Help: "give the mock a fabric, with so many hosts of mock.devices ranks below each switch",
	}, {
		Name: "mock.hosts-per-domain", value: single(&s.Groups.MockHostsPerDomain, wholeNumber(1, maxRanks)),
		Help: "give the mock a fabric, with so many hosts of mock.devices ranks in each NVLink domain",
	}}
}
