package report

// Burn is what one world did under sustained load.
type Burn struct {
	Backend string `json:"backend"`
	Ranks   int    `json:"ranks"`
}
