package settings

// Groups says which parts of the fabric to time side by side.
type Groups struct {
	// Kinds are among "host", "rail", "domain" and "switch".
	Kinds []string
}

func (s *Settings) groupKeys() []Key {
	return []Key{{
		Name: "bench.groups", Default: Auto, value: list(&s.Groups.Kinds, oneOf("host", "rail", "domain", "switch")),
		Help: "also time these side by side: any of host, rail, domain and switch (default: host and rail in a job of several hosts)",
	}}
}
