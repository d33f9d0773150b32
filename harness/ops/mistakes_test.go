package ops_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock"
)

// A planted body runs on two ranks. It makes its mistake if wrong is set, and is otherwise correct.
type planted func(r *mock.Rank, wrong bool) error

func zeros(r ops.Rank, shape ...int) *tensor.Tensor {
	return must(r.Tensors().Full(ccl.Int32, 0, shape...))
}

// pick returns mistaken if the mistake is to be made.
func pick[T any](wrong bool, mistaken, right T) T {
	if wrong {
		return mistaken
	}
	return right
}

// handOver has rank 0 send one value, and rank 1 receive it as another.
func handOver[T any](r ops.Rank, sent, like T) error {
	if r.Comm().Rank == 0 {
		return ops.Send(r, sent, 1)
	}
	return errorOf(ops.Recv(r, like, 0))
}

// The ops or their checker name these, so their texts are this package's.
var mistakes = map[string]planted{
	"blocks that are not equal": func(r *mock.Rank, wrong bool) error {
		return errorOf(ops.AllToAll(r, zeros(r, pick(wrong, 3, 4), 2)))
	},
	"a scalar to scatter": func(r *mock.Rank, wrong bool) error {
		return errorOf(ops.Scatter(r, pick(wrong, zeros(r), zeros(r, 2)), 0))
	},
	"roots differ": func(r *mock.Rank, wrong bool) error {
		return errorOf(ops.ReduceTo(r, zeros(r, 2), ops.Max, pick(wrong, r.ID(), 1)))
	},
	"no such root": func(r *mock.Rank, wrong bool) error {
		pending, err := ops.GatherToAsync(r, zeros(r, 2), pick(wrong, 2, 1))
		if err != nil {
			return err
		}
		return errorOf(pending.Wait())
	},
	"no such peer": func(r *mock.Rank, wrong bool) error {
		return errorOf(ops.Exchange(r, zeros(r, 2), 1-r.ID(), pick(wrong, -1, 1-r.ID())))
	},
	"a lone send to itself": func(r *mock.Rank, wrong bool) error {
		return errorOf(ops.Exchange(r, zeros(r, 2), r.ID(), pick(wrong, 1-r.ID(), r.ID())))
	},
	"a recv of another shape": func(r *mock.Rank, wrong bool) error {
		return handOver(r, zeros(r, 2, 3), pick(wrong, zeros(r, 3, 2), zeros(r, 2, 3)))
	},
	"a recv of another structure": func(r *mock.Rank, wrong bool) error {
		return handOver(r, nested{"a": {zeros(r, 2)}}, nested{pick(wrong, "b", "a"): {zeros(r, 2)}})
	},
	"a recv from itself of another shape": func(r *mock.Rank, wrong bool) error {
		var sent *ops.Pending[struct{}]
		var received *ops.Pending[*tensor.Tensor]
		if r.ID() == 1 {
			return nil
		}
		return errors.Join(ops.Group(r, func(r ops.Rank) error {
			sent = must(ops.SendAsync(r, zeros(r, 2, 3), 0))
			received = must(ops.RecvAsync(r, pick(wrong, zeros(r, 6), zeros(r, 2, 3)), 0))
			return nil
		}), errorOf(sent.Wait()), pick(wrong, nil, errorOf(received.Wait())))
	},
	"asynchronous ops of different shapes": func(r *mock.Rank, wrong bool) error {
		own := pick(wrong && r.ID() == 1, zeros(r, 3, 2), zeros(r, 2, 3))
		return errorOf(must(ops.ReduceAsync(r, own, ops.Sum)).Wait())
	},
	"no wait, hidden by a later op's sync": func(r *mock.Rank, wrong bool) error {
		pending := must(ops.ReduceAsync(r, zeros(r, 2), ops.Sum))
		if wrong {
			return ops.Barrier(r)
		}
		return errors.Join(ops.Barrier(r), errorOf(pending.Wait()))
	},
	"a second wait": func(r *mock.Rank, wrong bool) error {
		pending := must(ops.GatherAsync(r, zeros(r, 2)))
		if wrong {
			must(pending.Wait())
		}
		return errorOf(pending.Wait())
	},
	"a wait for an op that did not start": func(r *mock.Rank, wrong bool) error {
		pending, _ := ops.AllToAllAsync(r, zeros(r, pick(wrong, 3, 2)))
		return errorOf(pending.Wait())
	},
	"a wait inside the group": func(r *mock.Rank, wrong bool) error {
		var pending *ops.Pending[*tensor.Tensor]
		err := ops.Group(r, func(r ops.Rank) error {
			return ops.Group(r, func(r ops.Rank) error {
				pending = must(ops.GatherAsync(r, zeros(r, 2)))
				if wrong {
					return errorOf(pending.Wait())
				}
				return nil
			})
		})
		return errors.Join(err, errorOf(pending.Wait()))
	},
	"a blocking op inside a group": func(r *mock.Rank, wrong bool) error {
		var escaped ops.Rank
		err := ops.Group(r, func(r ops.Rank) error {
			escaped = r
			if wrong {
				return errors.Join(ops.Barrier(r), ops.Send(r, zeros(r, 2), 0))
			}
			return nil
		})
		return errors.Join(err, ops.Barrier(escaped))
	},
}

var lineNumber = regexp.MustCompile(`\.go:\d+`)

// outcome checks that the correct twin passes, and returns the mistake's error. No timeout helps to find it.
func outcome(t *testing.T, name string, body planted) error {
	t.Helper()
	run := func(wrong bool) error {
		return mock.Run(t.Context(), 2, func(r *mock.Rank) error { return body(r, wrong) }, mock.Timeout(time.Hour))
	}
	NewWithT(t).Expect(run(false)).To(Succeed(), "the twin of %s", name)
	return run(true)
}

func TestEachMistakeIsNamedAndItsTwinPasses(t *testing.T) {
	var failures []string
	for _, name := range slices.Sorted(maps.Keys(mistakes)) {
		err := outcome(t, name, mistakes[name])
		NewWithT(t).Expect(err).To(MatchError(ccl.ErrMisuse), name)
		failures = append(failures, "# "+name, fmt.Sprint(err))
	}
	golden.Failure(t, "mistakes", lineNumber.ReplaceAllString(strings.Join(failures, "\n"), ".go:N"))
}

func TestTheCheckerLeavesToTheMockWhatThatNamesAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		want error
		body planted
	}{
		"both send first": {ccl.ErrDeadlock, func(r *mock.Rank, wrong bool) error {
			if !wrong {
				return errorOf(ops.Exchange(r, zeros(r, 2), 1-r.ID(), 1-r.ID()))
			}
			return ops.Send(r, zeros(r, 2), 1-r.ID())
		}},
		"a transfer and a collective in opposite orders": {ccl.ErrDeadlock, func(r *mock.Rank, wrong bool) error {
			own := zeros(r, 2)
			if r.ID() == 0 {
				sent := must(ops.SendAsync(r, own, 1))
				return errors.Join(ops.Barrier(r), errorOf(sent.Wait()))
			}
			if wrong {
				return errors.Join(ops.Barrier(r), errorOf(ops.Recv(r, own, 0)))
			}
			return errors.Join(errorOf(ops.Recv(r, own, 0)), ops.Barrier(r))
		}},
		"a recv of another length": {ccl.ErrMismatch, func(r *mock.Rank, wrong bool) error {
			return handOver(r, zeros(r, 2), zeros(r, pick(wrong, 3, 2)))
		}},
		"no recv": {ccl.ErrMisuse, func(r *mock.Rank, wrong bool) error {
			if wrong && r.ID() == 1 {
				return nil
			}
			return handOver(r, zeros(r, 2), zeros(r, 2))
		}},
		"the input is written before the wait": {ccl.ErrMisuse, func(r *mock.Rank, wrong bool) error {
			input := zeros(r, 2)
			pending := must(ops.ReduceAsync(r, input, ops.Sum))
			written := pick(wrong, input, zeros(r, 2))
			return errors.Join(r.Device().Write(written.Buffer(), make([]byte, 8)), errorOf(pending.Wait()))
		}},
		"no wait, with the checker off": {ccl.ErrMisuse, func(r *mock.Rank, wrong bool) error {
			r.CheckOps(false)
			pending := must(ops.ReduceAsync(r, zeros(r, 2), ops.Sum))
			if wrong {
				return nil
			}
			return errorOf(pending.Wait())
		}},
	} {
		NewWithT(t).Expect(outcome(t, name, c.body)).To(And(MatchError(c.want), MatchError(ContainSubstring("mistakes_test.go:"))), name)
	}
}

func TestABlockingTransferThatDiffersDoesNotReachADeviceThatWouldHang(t *testing.T) {
	err := mock.Run(t.Context(), 2, without(func(r lesserRank) error {
		NewWithT(t).Expect(handOver(r, zeros(r, 2), zeros(r, 2))).To(Succeed())
		err := handOver(r, zeros(r, 2), zeros(r, 3))
		NewWithT(t).Expect(r.device.enqueues).To(Equal(1))
		return err
	}, ccl.Strict), mock.Timeout(time.Hour))
	golden.Failure(t, "transfer-differs", lineNumber.ReplaceAllString(fmt.Sprint(err), ".go:N"))
}

func TestOnSuchADeviceAMissingRecvIsNamedAtTheTimeout(t *testing.T) {
	expired := func(r lesserRank) error {
		if r.ID() == 1 {
			return nil
		}
		ctx, cancel := context.WithCancel(r.Context())
		cancel()
		return ops.Send(rankWithContext{Rank: r, ctx: ctx}, zeros(r, 2), 1)
	}
	NewWithT(t).Expect(mock.Run(t.Context(), 2, without(expired, ccl.Strict))).
		To(MatchError(ContainSubstring("rank 0: send(int32[2], to 1): the op checker was waiting for the recv of rank 1")))
}

type rankWithContext struct {
	ops.Rank
	ctx context.Context
}

func (r rankWithContext) Context() context.Context { return r.ctx }
