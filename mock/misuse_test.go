package mock_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/mock"
)

// program is one rank's code, with shorthand for the calls. Each mistake has a twin in which wrong is false.
type program struct {
	*mock.Rank
	wrong bool
}

// errs is true on the rank that makes the mistake.
func (p program) errs() bool { return p.wrong && p.ID() == 1 }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// call returns a call with room for 1,024 float32 from every rank.
func (p program) call(kind ccl.Kind) ccl.Call {
	buffer := func() ccl.Buffer { return must(p.Tensors().Empty(ccl.Float32, 1024*p.Size())).Buffer() }
	return ccl.Call{Kind: kind, Comm: p.Comm(), Stream: p.Stream(), Send: buffer(), Recv: buffer(), Count: 1024, DType: ccl.Float32}
}

func (p program) transfer(kind ccl.Kind, peer int) ccl.Call {
	call := p.call(kind)
	call.Peer = (peer + p.Size()) % p.Size()
	return call
}

// runGroup enqueues the calls together, then syncs.
func (p program) runGroup(calls ...ccl.Call) error {
	if err := p.Device().Enqueue(p.Context(), calls...); err != nil {
		return err
	}
	return p.sync()
}

// run enqueues each call by itself, then syncs.
func (p program) run(calls ...ccl.Call) error {
	for _, call := range calls {
		if err := p.Device().Enqueue(p.Context(), call); err != nil {
			return err
		}
	}
	return p.sync()
}

func (p program) sync() error { return p.Device().Sync(p.Context(), p.Stream()) }

func (p program) connect() ccl.Comm {
	return must(ccl.Join(p.Context(), p.Device(), p.Store(), "other", p.ID(), p.Size()))
}

// differing runs one call, which the erring rank changes.
func differing(kind ccl.Kind, change func(*ccl.Call)) func(program) error {
	return func(p program) error {
		call := p.call(kind)
		if p.errs() {
			change(&call)
		}
		return p.run(call)
	}
}

const site = `misuse_test.go:\d+`

type mistake struct {
	kind    error
	message string
	code    func(program) error
}

var mistakes = map[string]mistake{
	"counts differ": {
		kind:    ccl.ErrMismatch,
		message: `ranks disagree at call 1 on group "world": the count differs\n(  .*\n)?  rank 1 +all-reduce\(sum, float32 x 1023\)  ` + site,
		code:    differing(ccl.AllReduce, func(c *ccl.Call) { c.Count-- }),
	},
	"bfloat16 against float32": {
		kind:    ccl.ErrMismatch,
		message: `the dtype differs(?s:.*)rank 1 +all-reduce\(sum, bfloat16`,
		code:    differing(ccl.AllReduce, func(c *ccl.Call) { c.DType = ccl.BFloat16 }),
	},
	"int32 against float32": {
		kind:    ccl.ErrMismatch,
		message: `the dtype differs(?s:.*)rank 1 +all-gather\(int32`,
		code:    differing(ccl.AllGather, func(c *ccl.Call) { c.DType = ccl.Int32 }),
	},
	"broadcast against all-reduce": {
		kind:    ccl.ErrMismatch,
		message: `the call differs(?s:.*)rank 1 +broadcast`,
		code:    differing(ccl.AllReduce, func(c *ccl.Call) { c.Kind = ccl.Broadcast }),
	},
	"max against sum": {
		kind:    ccl.ErrMismatch,
		message: `the op differs(?s:.*)rank 1 +reduce-scatter\(max`,
		code:    differing(ccl.ReduceScatter, func(c *ccl.Call) { c.Op = ccl.Max }),
	},
	"roots differ": {
		kind:    ccl.ErrMismatch,
		message: `the root differs(?s:.*)rank 1 +broadcast\(float32 x 1024, root 1\)`,
		code:    differing(ccl.Broadcast, func(c *ccl.Call) { c.Root = 1 }),
	},
	"a count of 0 on one rank": {
		kind:    ccl.ErrMismatch,
		message: `rank 1 +finished without making this call`,
		code:    differing(ccl.AllReduce, func(c *ccl.Call) { c.Count = 0 }),
	},
	"a buffer that is too short": {
		kind:    ccl.ErrInvalidArgument,
		message: `rank 1 at ` + site + `: all-gather.*the recv buffer is too short`,
		code:    differing(ccl.AllGather, func(c *ccl.Call) { c.Recv.Size-- }),
	},
	"a buffer that runs past its allocation": {
		kind:    ccl.ErrInvalidArgument,
		message: `overrun the send buffer of \d+ bytes created at ` + site,
		code:    differing(ccl.AllReduce, func(c *ccl.Call) { c.Send.Offset += 4 }),
	},
	"buffers that overlap": {
		kind:    ccl.ErrInvalidArgument,
		message: `overlap`,
		code:    differing(ccl.AllReduce, func(c *ccl.Call) { c.Recv = c.Send.Slice(4, 4096) }),
	},
	"shape 3x2 against 2x3": {
		kind:    ccl.ErrMismatch,
		message: `the shape differs\n  ranks 0,2 +reduce\(float32\[2 3\].*\n  rank 1 +reduce\(float32\[3 2\].*` + site,
		code: func(p program) error {
			t := must(p.Tensors().Full(ccl.Float32, 1, 2, 3))
			if p.errs() {
				t = t.Transpose(0, 1)
			}
			_, err := ops.Reduce(p, t, ops.Sum)
			return err
		},
	},
	"a recv shorter than its send": {
		kind:    ccl.ErrMismatch,
		message: `the count differs\n  rank 0 +send\(float32 x 1024, to 1\).*\n  rank 1 +recv\(float32 x 1000, from 0\)`,
		code: func(p program) error {
			recv := p.transfer(ccl.Recv, p.ID()-1)
			if p.errs() {
				recv.Count = 1000
			}
			return p.runGroup(p.transfer(ccl.Send, p.ID()+1), recv)
		},
	},
	"all send and then receive, ungrouped": {
		kind:    ccl.ErrDeadlock,
		message: `rank 0  send\(float32 x 1024, to 1\) at ` + site + ` on group "world" waits for rank 1, whose recv.* is queued behind`,
		code: func(p program) error {
			send, recv := p.transfer(ccl.Send, p.ID()+1), p.transfer(ccl.Recv, p.ID()-1)
			if p.wrong {
				return p.run(send, recv)
			}
			return p.runGroup(send, recv)
		},
	},
	"all wait for a send before they receive": {
		kind:    ccl.ErrDeadlock,
		message: `rank 2  send.* waits for rank 0, which is blocked in a sync at ` + site,
		code: func(p program) error {
			first, second := p.transfer(ccl.Send, p.ID()+1), p.transfer(ccl.Recv, p.ID()-1)
			if !p.wrong && p.ID() == 0 {
				first, second = second, first
			}
			if err := p.run(first); err != nil {
				return err
			}
			return p.run(second)
		},
	},
	"a send to self with no recv in its group": {
		kind:    ccl.ErrDeadlock,
		message: `rank 1  send.* waits for rank 1`,
		code: func(p program) error {
			if p.errs() {
				return p.run(p.transfer(ccl.Send, 1), p.transfer(ccl.Recv, 1))
			}
			return p.runGroup(p.transfer(ccl.Send, p.ID()), p.transfer(ccl.Recv, p.ID()))
		},
	},
	"two communicators in opposite orders, on their own streams": {
		kind:    ccl.ErrDeadlock,
		message: `on group "world" waits for rank 1(?s:.*)rank 1  all-reduce.* on group "#2 of ranks 0-2"`,
		code: func(p program) error {
			first, second := p.call(ccl.AllReduce), p.call(ccl.AllReduce)
			second.Comm = p.connect()
			second.Stream = must(p.Device().NewStream())
			calls := []ccl.Call{first, second}
			if p.errs() {
				calls = []ccl.Call{second, first}
			}
			return errors.Join(p.run(calls...), p.Device().Sync(p.Context(), second.Stream),
				p.Device().Destroy(p.Context(), second.Comm), p.Device().DestroyStream(second.Stream))
		},
	},
	"a rank skips a call, then makes the next of the same shape": {
		kind:    ccl.ErrMismatch,
		message: `at call 2 (?s:.*)rank 1 +finished without making this call`,
		code: func(p program) error {
			if p.errs() {
				return p.run(p.call(ccl.AllReduce))
			}
			return p.run(p.call(ccl.AllReduce), p.call(ccl.AllReduce))
		},
	},
	"a rank destroys a communicator that others still use": {
		kind:    ccl.ErrMismatch,
		message: `rank 1 +destroyed the communicator without making this call  ` + site,
		code: func(p program) error {
			call := p.call(ccl.Barrier)
			call.Comm = p.connect()
			if !p.errs() {
				if err := p.run(call); err != nil {
					return err
				}
			}
			return p.Device().Destroy(p.Context(), call.Comm)
		},
	},
	"a split against a collective": {
		kind:    ccl.ErrMismatch,
		message: `the call differs(?s:.*)rank 1 +split\(\)`,
		code: func(p program) error {
			if p.errs() {
				_, err := p.Device().Split(p.Context(), p.Comm(), 0, 0)
				return err
			}
			return p.run(p.call(ccl.Barrier))
		},
	},
	"a rank exits with calls pending": {
		kind:    ccl.ErrMisuse,
		message: `rank 1 closed the device with calls pending: it never waited for all-reduce.* at ` + site,
		code: func(p program) error {
			if p.errs() {
				return errors.Join(p.Device().Enqueue(p.Context(), p.call(ccl.AllReduce)), p.Device().Close())
			}
			return p.run(p.call(ccl.AllReduce))
		},
	},
	"init with no destroy": {
		kind:    ccl.ErrLeak,
		message: `rank 1 closed the device, and never released:\n  1 x communicator, created at ` + site,
		code: func(p program) error {
			comm := p.connect()
			if !p.errs() {
				return p.Device().Destroy(p.Context(), comm)
			}
			return nil
		},
	},
	"destroy called twice, with the error dropped": {
		kind:    ccl.ErrInvalidArgument,
		message: `rank 1: destroy at ` + site + `: the communicator was already destroyed at ` + site,
		code: func(p program) error {
			comm := p.connect()
			err := p.Device().Destroy(p.Context(), comm)
			if p.errs() {
				_ = p.Device().Destroy(p.Context(), comm)
			}
			return err
		},
	},
	"sizes differ at init": {
		kind:    ccl.ErrMismatch,
		message: `disagree on the size of a communicator`,
		code: func(p program) error {
			size := p.Size()
			if p.errs() {
				size++
			}
			comm, err := ccl.Join(p.Context(), p.Device(), p.Store(), "other", p.ID(), size)
			if err != nil {
				return err
			}
			return p.Device().Destroy(p.Context(), comm)
		},
	},
	"a read before the sync": {
		kind:    ccl.ErrMisuse,
		message: `rank 1: read at ` + site + `: all-reduce.* writes these bytes, and its stream has not been synced`,
		code:    beforeSync(func(p program, c ccl.Call) error { return p.Device().Read(c.Recv, make([]byte, 4)) }),
	},
	"a write to an input before the sync": {
		kind:    ccl.ErrMisuse,
		message: `rank 1: write at ` + site + `: all-reduce.* reads these bytes`,
		code:    beforeSync(func(p program, c ccl.Call) error { return p.Device().Write(c.Send, make([]byte, 4)) }),
	},
	"a free before the sync": {
		kind:    ccl.ErrMisuse,
		message: `rank 1: free at ` + site + `: all-reduce.* this buffer`,
		code:    beforeSync(func(p program, _ ccl.Call) error { return p.Tensors().Free() }),
	},
	"a result used on another stream before the sync": {
		kind:    ccl.ErrMisuse,
		message: `copy.* writes its send buffer on another stream`,
		code: beforeSync(func(p program, c ccl.Call) error {
			other := p.call(ccl.Copy)
			other.Send = c.Recv
			other.Stream = must(p.Device().NewStream())
			enqueueErr := p.Device().Enqueue(p.Context(), other)
			syncErr := p.Device().Sync(p.Context(), other.Stream)
			destroyErr := p.Device().DestroyStream(other.Stream)
			return errors.Join(enqueueErr, syncErr, destroyErr)
		}),
	},
	"a buffer used after it is freed": {
		kind:    ccl.ErrInvalidArgument,
		message: `the recv buffer was already freed at ` + site,
		code: func(p program) error {
			call := p.call(ccl.AllReduce)
			if p.errs() {
				call.Recv = must(p.Device().Alloc(ccl.Local, 4096))
				_ = p.Device().Free(call.Recv)
			}
			return p.run(call)
		},
	},
}

// beforeSync touches a call's buffers after its sync or, on the erring rank, before.
func beforeSync(touch func(program, ccl.Call) error) func(program) error {
	return func(p program) error {
		call := p.call(ccl.AllReduce)
		if err := p.Device().Enqueue(p.Context(), call); err != nil {
			return err
		}
		if p.errs() {
			return errors.Join(touch(p, call), p.sync())
		}
		return errors.Join(p.sync(), touch(p, call))
	}
}

// The clock is a fake one, which moves only while every rank is blocked. So a mistake that is named in no time needs no timer.
func TestEachMistakeIsNamedAtOnceAndItsTwinPasses(t *testing.T) {
	for name, m := range mistakes {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := NewWithT(t)
				run := func(wrong bool) error {
					return mock.Run(t.Context(), 3, func(r *mock.Rank) error { return m.code(program{Rank: r, wrong: wrong}) })
				}
				start := time.Now()
				for range 20 { // ranks arrive in different orders
					g.Expect(run(false)).To(Succeed())
					g.Expect(run(true)).To(And(MatchError(m.kind), MatchError(MatchRegexp(m.message))))
				}
				g.Expect(time.Since(start)).To(BeZero())
			})
		})
	}
}
