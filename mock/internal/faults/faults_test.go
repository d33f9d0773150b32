package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/golden"
)

func TestBadParametersAreRefused(t *testing.T) {
	var refusals []string
	for _, text := range []string{
		"bitflop", "bitflip:rank=-1", "bitflip:every=0", "slow:delay=5", "bitflip:dtype=half", "bitflip:call=copy", "bitflip:gpu=1",
		"bad-link:rank=1,peer=1", "signed-min:rank=1",
	} {
		_, err := Parse(text)
		NewWithT(t).Expect(err).To(HaveOccurred(), text)
		refusals = append(refusals, fmt.Sprintf("%s\n  %v", text, err))
	}
	golden.Failure(t, "bad-parameters", strings.Join(refusals, "\n"))
}

func parse(t *testing.T, text string) Choice {
	choice, err := Parse(text)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return choice
}

func TestCulpritsFollowTheScopeAndTheParameters(t *testing.T) {
	for text, want := range map[string][]int{
		"":                           nil,
		"ragged":                     nil,
		"bitflip":                    {0},
		"bad-link":                   {0, 1},
		" Slow-Link: rank=3, peer=2": {3, 2},
	} {
		NewWithT(t).Expect(parse(t, text).Culprits()).To(Equal(want), text)
	}
}

func TestParametersNarrowAFaultToSomeCalls(t *testing.T) {
	buffer := ccl.Buffer{Handle: 1, Size: 64}
	call := ccl.Call{Kind: ccl.AllReduce, Comm: ccl.Comm{Size: 2}, Send: buffer, Recv: buffer, Count: 4, DType: ccl.Float32, Op: ccl.Sum}
	delayOf := func(parameters string) time.Duration {
		return parse(t, "slow:"+parameters).On(0).Issue(Call{Call: &call, Members: []int{0, 2}}).Delay
	}
	g := NewWithT(t)
	for _, selecting := range []string{"", "peer=2", "call=all-reduce", "dtype=float32", "op=sum", "from=16,to=16"} {
		g.Expect(delayOf(selecting)).To(Equal(5*time.Millisecond), selecting)
	}
	for _, sparing := range []string{"rank=1", "peer=1", "call=reduce", "dtype=int32", "op=max", "from=17", "to=15", "every=1000000"} {
		g.Expect(delayOf(sparing)).To(BeZero(), sparing)
	}
	g.Expect(delayOf("delay=1s")).To(Equal(time.Second))
	call.Kind = ccl.Broadcast
	g.Expect(delayOf("op=sum")).To(BeZero(), "only a reduction has an op")
}
