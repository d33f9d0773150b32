package plan

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/internal/settings"
)

// checkSize refuses a world of the backend that is too large in all, or for one task. The error is a [settings.ErrInvalid].
func (p placement) checkSize(backend string, size int) error {
	if size > settings.MaxRanks {
		return fmt.Errorf("%w: the job has room for %d ranks of %s, and a world may have up to %d. Start it on fewer hosts, or give the ranks setting",
			settings.ErrInvalid, size, backend, settings.MaxRanks)
	}
	if most := slices.Max(p.deal(size)); most > fixtures.MaxRanks {
		return fmt.Errorf("%w: %d ranks of %s would put %d on one task, which takes up to %d. Lower the ranks setting, or launch more tasks",
			settings.ErrInvalid, size, backend, most, fixtures.MaxRanks)
	}
	return nil
}
