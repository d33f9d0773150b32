package verify

import (
	"fmt"
	"slices"
	"strconv"
)

// agree gives every rank what choose makes of all their values. They go through the store, since the library is in doubt.
func (r *Runner) agree(own int, choose func([]int) int) (int, error) {
	if r.world.Size == 1 {
		return own, nil
	}
	r.agreements++
	ctx, store := r.rank.Context(), r.rank.Store()
	keyOf := func(rank int) string { return fmt.Sprint("verify/", r.agreements, "/", rank) }
	if r.world.Rank != 0 {
		if err := store.Set(ctx, keyOf(r.world.Rank), []byte(strconv.Itoa(own))); err != nil {
			return 0, err
		}
		chosen, err := store.Get(ctx, keyOf(0))
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(string(chosen[0]))
	}
	keys := make([]string, r.world.Size-1)
	for i := range keys {
		keys[i] = keyOf(i + 1)
	}
	texts, err := store.Get(ctx, keys...)
	values := []int{own}
	for i := 0; i < len(texts) && err == nil; i++ {
		values = append(values, 0)
		values[i+1], err = strconv.Atoi(string(texts[i]))
	}
	if err != nil {
		return 0, err
	}
	chosen := choose(values)
	return chosen, store.Set(ctx, keyOf(0), []byte(strconv.Itoa(chosen)))
}

// onAny reports whether something holds on any rank.
func (r *Runner) onAny(holds bool) (bool, error) {
	own := 0
	if holds {
		own = 1
	}
	most, err := r.agree(own, slices.Max)
	return most == 1, err
}

// commonest takes the lowest rank's value in a tie.
func commonest(values []int) int {
	counts := map[int]int{}
	for _, value := range values {
		counts[value]++
	}
	return slices.MaxFunc(values, func(a, b int) int { return counts[a] - counts[b] })
}
