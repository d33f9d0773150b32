package settings

// MaxRanks is the size of the largest world.
const MaxRanks = maxRanks

const (
	maxRanks = 1 << 14
	// maxTasks repeats package fixtures, which the backends that read settings have no need of. A test holds them equal.
	maxTasks = 1 << 16
)

// maxMockGPUs is the most that one mock host has. The drop-in's tables have room for so many.
const maxMockGPUs = 1024

// jobSizeKeys say how a large job is tested.
func (s *Settings) jobSizeKeys() []Key {
	const leastPeers = 4 // so that every group has two ranks or more
	return []Key{{
		Name: "max-peers", Default: "256", value: single(&s.MaxPeers, wholeNumber(leastPeers, maxRanks)),
		Help: "the most ranks that a spec connects each to each; a larger world makes such calls in groups of this size",
	}}
}
