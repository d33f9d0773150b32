package verify

import (
	"fmt"
	"slices"
	"strconv"
)

// agree gives every rank what choose makes of all their values, which it gets in order of rank. Every rank must call it
// at the same point. The values go through the store, since the library is in doubt: rank 0 collects them and answers.
func (r *Runner) agree(own int, choose func([]int) int) (int, error) {
	if r.world.Size == 1 {
		return own, nil
	}
	r.agreements++
	if r.world.Rank != 0 {
		if err := r.publish(own); err != nil {
			return 0, err
		}
		answer, err := r.collect(0, 1)
		if err != nil {
			return 0, err
		}
		return answer[0], nil
	}
	others, err := r.collect(1, r.world.Size)
	if err != nil {
		return 0, err
	}
	chosen := choose(slices.Insert(others, 0, own))
	return chosen, r.publish(chosen)
}

// agreementKey returns the key of a rank's value in the current agreement.
func (r *Runner) agreementKey(rank int) string {
	return fmt.Sprintf("verify/%d/%d", r.agreements, rank)
}

func (r *Runner) publish(value int) error {
	return r.rank.Store().Set(r.rank.Context(), r.agreementKey(r.world.Rank), []byte(strconv.Itoa(value)))
}

// collect waits for the values of the ranks from first to just before end.
func (r *Runner) collect(first, end int) ([]int, error) {
	var keys []string
	for rank := first; rank < end; rank++ {
		keys = append(keys, r.agreementKey(rank))
	}
	texts, err := r.rank.Store().Get(r.rank.Context(), keys...)
	if err != nil {
		return nil, err
	}
	values := make([]int, len(texts))
	for i, text := range texts {
		values[i], err = strconv.Atoi(string(text))
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// holdsOnAnyRank tells every rank whether any of them passed true.
func (r *Runner) holdsOnAnyRank(holds bool) (bool, error) {
	own := 0
	if holds {
		own = 1
	}
	most, err := r.agree(own, slices.Max)
	return most == 1, err
}

// waitForAllRanks returns once every rank has called it.
func (r *Runner) waitForAllRanks() error {
	_, err := r.agree(0, slices.Max)
	return err
}

// commonest returns the value that most ranks have. In a tie, it takes the lowest rank's.
func commonest(values []int) int {
	counts := map[int]int{}
	for _, value := range values {
		counts[value]++
	}
	return slices.MaxFunc(values, func(a, b int) int { return counts[a] - counts[b] })
}
