package schedule

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// rank is an actor, and an owner of spans.
type rank int

func (r rank) Identity() Identity           { return Identity{Rank: int(r)} }
func (r rank) Lanes() (process, track Lane) { return Lane{ID: int(r)}, Lane{Name: "track"} }

// chosen offers a turn for each of the ranks, and returns them in the order of the seed's choice.
func chosen(seed uint64, ranks ...rank) (order []Actor) {
	o := NewOrder(seed)
	for _, r := range ranks {
		o.Offer(Turn{Actor: r, Urgent: r < 0})
	}
	for turn, ok := o.Choose(); ok; turn, ok = o.Choose() {
		order = append(order, turn.Actor)
	}
	return order
}

func TestTheChoiceFollowsTheSeedAndNotTheOffers(t *testing.T) {
	g := NewWithT(t)
	firsts := map[Actor]bool{}
	for seed := range uint64(50) {
		order := chosen(seed, 0, 1, 2, -1)
		g.Expect(chosen(seed, -1, 2, 0, 1)).To(Equal(order))
		g.Expect(order[0]).To(Equal(rank(-1)), "the urgent turn goes first")
		firsts[order[1]] = true
	}
	g.Expect(firsts).To(HaveLen(3))
}

func TestAThreadThatPollsStarvesNoTurn(t *testing.T) {
	var waits []int
	for seed := range uint64(2000) {
		o := NewOrder(seed)
		o.Offer(Turn{Actor: rank(0)})
		for polls := 0; ; polls++ {
			o.Offer(Turn{Actor: rank(1), Count: polls})
			if turn, _ := o.Choose(); turn.Actor == rank(0) {
				waits = append(waits, polls)
				break
			}
		}
	}
	NewWithT(t).Expect(slices.Max(waits)).To(Equal(maxPassed))
}

func TestATimelineKeepsItsLatestSpansInOrder(t *testing.T) {
	g := NewWithT(t)
	var timeline Timeline
	g.Expect(timeline.Spans()).To(BeEmpty())
	second := func(n int) time.Time { return time.Unix(int64(n), 0) }
	for i := range MaxSpans + 1 {
		timeline.Add(rank(0), Span{Start: second(i), End: second(i)})
	}
	timeline.Add(rank(1), Span{Name: "long", Start: second(2), End: second(9)})

	spans, dropped := timeline.Spans()
	g.Expect(dropped).To(Equal(2))
	g.Expect(spans[:2]).To(Equal([]Span{
		{Process: Lane{ID: 1}, Track: Lane{Name: "track"}, Name: "long", Start: second(2), End: second(9)},
		{Track: Lane{Name: "track"}, Start: second(2), End: second(2)},
	}))
}
