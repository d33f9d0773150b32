package plan_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/internal/plan"
)

func TestEachTaskGetsTheRanksThatItIsTo(t *testing.T) {
	for given, want := range map[struct{ settings, tasks string }]string{
		{"backends=nccl", "n0:abcd"}:                   "0a 0b",
		{"backends=nccl", "n0:abcde n0:abcde n1:fgh"}:  "0a 0b 1c 1d 2f 2g",
		{"backends=nccl nccl.share-gpus=true", "n0:a"}: "0a 0a",
		{"backends=mock", "n0: n1:"}:                   "0 0 1 1",
		{"backends=nccl", "n0:ab n1:cde n1:cde"}:       "backend nccl cannot run: the ranks on n1 need 4 GPUs, and see 3",
	} {
		inputs := machine{settings: given.settings, tasks: given.tasks}.inputs(t)
		inputs.RanksPerTask = 2
		made, err := plan.Make(inputs)
		if err != nil {
			NewWithT(t).Expect(err).To(MatchError(want))
			continue
		}
		var places []string
		for _, world := range made.Worlds {
			for _, place := range made.Places(world) {
				places = append(places, fmt.Sprint(place.Task, strings.TrimPrefix(place.GPU, "GPU-")))
			}
		}
		NewWithT(t).Expect(strings.Join(places, " ")).To(Equal(want))
	}
}
