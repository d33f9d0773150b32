package server

import (
	"math"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/golden"
)

func allocateShared(g Gomega, pool *memoryPool, owner int64, size int) *sharedMemory {
	memory, err := pool.Allocate(owner, size, true)
	g.Expect(err).To(Succeed())
	g.Expect(memory.Bytes()).To(HaveLen(size))
	return memory.(*sharedMemory)
}

func TestASegmentIsReusedOnlyByItsOwnerAndForALikeSize(t *testing.T) {
	const size = 1 << 16
	cases := map[string]struct {
		owner    int64
		size     int
		isReused bool
	}{
		"the same size": {size: size, isReused: true},
		"smaller":       {size: size / maxOversize, isReused: true},
		"far smaller":   {size: size/maxOversize - 1},
		"larger":        {size: size + 1},
		"another owner": {owner: 1, size: size},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			g, pool := NewWithT(t), &memoryPool{}
			defer pool.dropIdle()
			first := allocateShared(g, pool, 0, size)
			first.Release()
			second := allocateShared(g, pool, c.owner, c.size)
			defer second.Release()
			isReused := second.segment == first.segment
			g.Expect(isReused).To(Equal(c.isReused))
		})
	}
}

func TestThePoolStaysWithinItsLimits(t *testing.T) {
	g, pool := NewWithT(t), &memoryPool{}
	var live []*sharedMemory
	for range 2 * maxReusable {
		live = append(live, allocateShared(g, pool, 0, 4096))
	}
	g.Expect(pool.reusable).To(Equal(maxReusable))
	for _, memory := range live {
		memory.Release()
	}
	g.Expect(pool.idle).To(HaveLen(maxIdleSegments))
	g.Expect(pool.reusable).To(Equal(maxIdleSegments))

	_, err := pool.Allocate(0, math.MaxInt/2, true)
	g.Expect(err).To(MatchError(ccl.ErrOutOfMemory))
	g.Expect(pool.reusable).To(BeZero(), "idle memory is given up before an allocation fails")
	golden.Failure(t, "out-of-host-memory", regexp.MustCompile(`\d+ free`).ReplaceAllString(err.Error(), "N free"))
}
