package trainer_test

import (
	"math"
	"testing"

	"github.com/allcheck/allcheck/mock"

	"example.com/trainer"
)

// workers deals out points of the line Y = 2X + 1, in shards of these lengths.
func workers(steps int, lengths ...int) []*trainer.Worker {
	var all []*trainer.Worker
	x := -2.0
	for _, length := range lengths {
		worker := &trainer.Worker{Steps: steps}
		for range length {
			worker.Shard = append(worker.Shard, trainer.Sample{X: x, Y: 2*x + 1})
			x += 0.5
		}
		all = append(all, worker)
	}
	return all
}

// The set also fails the test, when that ends, if a group or a buffer has leaked or the mock has seen misuse.
func TestEveryWorkerFindsTheLine(t *testing.T) {
	all := workers(200, 4, 3, 2)
	if err := trainer.Train(t.Context(), mock.NewGroupSet(t), all...); err != nil {
		t.Fatal(err)
	}
	for _, worker := range all {
		if m := worker.Model; math.Abs(m.Slope-2) > 1e-6 || math.Abs(m.Offset-1) > 1e-6 {
			t.Errorf("%s has %+v, want a slope of 2 and an offset of 1", worker.Name(), m)
		}
	}
}
