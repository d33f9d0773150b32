package verify_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/mock"
)

func ExampleRunner() {
	program, _ := verify.ParseProgram("all-reduce avg bfloat16 count=4097 in-place; all-gather int8 count=3 grouped")
	fmt.Println(mock.Run(context.Background(), 4, func(r *mock.Rank) error {
		runner := verify.NewRunner(r, 1)
		return errors.Join(runner.Run(program), runner.Close())
	}))
	// Output: <nil>
}

func ExampleData() {
	data, _ := verify.NewData(ccl.Uint8, ccl.Sum, verify.Exact, 3, 1)
	share, sum := make([]byte, 16), make([]byte, 16)
	for rank := range 2 { // one too few
		data.Fill(share, rank, 0)
		for i := range sum {
			sum[i] += share[i]
		}
	}
	fmt.Println(data.Check(sum, 0))
	// Output: 16 of 16 elements wrong, the share of rank 2 is missing: [0-15]; [0] got 94, want 139
}
