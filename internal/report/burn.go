package report

// Burn is what one world did under sustained load.
type Burn struct {
	Backend string `json:"backend"`
	Ranks   int    `json:"ranks"`
}

// BurnEntry is the kind of entry for a burn-in, which is named by its duration.
const BurnEntry EntryKind = "burn"
