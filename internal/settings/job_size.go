package settings

// These repeat package fixtures, which the backends that read settings have no need of. A test holds them equal.
const (
	maxRanks = 1024
	maxTasks = 1 << 16
)
