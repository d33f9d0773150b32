package mock_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/mock"
)

var _ group.Factory = (*mock.GroupSet)(nil)

// recordingT stands for a test whose failure is the thing under test.
type recordingT struct {
	cleanup func()
	failure string
}

func (t *recordingT) Cleanup(do func())                 { t.cleanup = do }
func (t *recordingT) Errorf(format string, args ...any) { t.failure = fmt.Sprintf(format, args...) }
func (t *recordingT) end() string                       { t.cleanup(); return t.failure }

// ranksByName is a caller's own communicator.
type ranksByName map[string]int

func (r ranksByName) RankOf(member group.Member) (int, error) {
	rank, ok := r[member.Name()]
	if !ok {
		return 0, errors.New("a stranger")
	}
	return rank, nil
}

// unruly is a member that may refuse to join, never finish joining, or keep a group.
type unruly struct {
	*mock.Worker
	join  func() error
	keeps bool
}

func (u *unruly) Join(ctx context.Context, side group.Group) error {
	if u.join != nil {
		return u.join()
	}
	return u.Worker.Join(ctx, side)
}

func (u *unruly) Leave(ctx context.Context, id group.ID) error {
	if u.keeps {
		return nil
	}
	return u.Worker.Leave(ctx, id)
}

func TestAGroupAnswersForItself(t *testing.T) {
	g, set := NewWithT(t), mock.NewGroupSet(t)
	a, b, outsider := set.NewWorker("a"), set.NewWorker("b"), set.NewWorker("c")
	id := must(set.Create(t.Context(), []group.Member{a, b}, ranksByName{"a": 1, "b": 0}))
	side := must(a.Group(id))
	g.Expect(side).To(And(HaveField("ID()", id), HaveField("Rank()", 1), HaveField("Comm().Rank", 1), HaveField("Size()", 2), HaveField("Transport()", "mock")))
	g.Expect(side.Members()).To(HaveExactElements(BeIdenticalTo(a), BeIdenticalTo(b)))
	g.Expect(side.RankOf(b)).To(Equal(0))
	g.Expect(side.RankOf(outsider)).Error().To(MatchError(ContainSubstring("c is not in " + string(id))))
	g.Expect(side.SendStream()).NotTo(Equal(side.RecvStream()))
	g.Expect(set.Groups()).To(HaveKey(id))

	g.Expect(set.Destroy(t.Context(), id)).To(Succeed())
	g.Expect(set.Destroy(t.Context(), id)).To(Succeed())
	g.Expect(set.Groups()).To(BeEmpty())
	g.Expect(a.Group(id)).Error().To(HaveOccurred())
}

func TestTheInitCheckSaysWhatIsMissingAndExtra(t *testing.T) {
	g, set := NewWithT(t), mock.NewGroupSet(t)
	a, b, c := set.NewWorker("a"), set.NewWorker("b"), set.NewWorker("c")
	own := ranksByName{"a": 0, "c": 1}
	ab, ac := mock.Creation{Members: []group.Member{a, b}}, mock.Creation{Members: []group.Member{a, c}, Communicator: own}
	for _, creation := range []mock.Creation{ab, ac} {
		id := must(set.Create(t.Context(), creation.Members, creation.Communicator))
		defer func() { g.Expect(set.Destroy(t.Context(), id)).To(Succeed()) }()
	}
	g.Expect(set.CheckInit(ac, mock.Creation{Members: []group.Member{b, a}})).To(Succeed())
	g.Expect(set.CheckInit(ab, ab, ac)).To(MatchError(HaveSuffix("\n  missing: a group of [a, b]")))
	g.Expect(set.CheckInit(ab, mock.Creation{Members: ac.Members})).To(MatchError(MatchRegexp(
		`missing: a group of \[a, c\]\n  extra: group-\d+ of \[a, c\] with its own mock_test.ranksByName, created at groupset_test.go:\d+`)))
}

func TestAFailedCreateLeavesNothing(t *testing.T) {
	g, set := NewWithT(t), mock.NewGroupSet(t, mock.Timeout(time.Second))
	a, b, never := set.NewWorker("a"), set.NewWorker("b"), make(chan struct{})
	defer close(never)
	refuses := &unruly{Worker: set.NewWorker("rude"), join: func() error { return errors.New("no") }}
	hangs := &unruly{Worker: set.NewWorker("slow"), join: func() error { <-never; return nil }}
	for want, creation := range map[string]mock.Creation{
		"it has no members":                           {},
		"a is listed twice":                           {Members: []group.Member{a, a}},
		"has no rank for b: a stranger":               {Members: []group.Member{a, b}, Communicator: ranksByName{"a": 0}},
		"gives b rank 0, which is taken":              {Members: []group.Member{a, b}, Communicator: ranksByName{"a": 0, "b": 0}},
		"rude did not initialise: no":                 {Members: []group.Member{a, refuses}},
		"slow did not initialise: timed out after 1s": {Members: []group.Member{hangs, a}},
	} {
		g.Expect(set.Create(t.Context(), creation.Members, creation.Communicator)).Error().To(MatchError(ContainSubstring(want)))
		g.Expect(set.CheckInit()).To(Succeed())
		g.Expect(a.Groups()).To(BeEmpty())
	}
}

func TestTheTeardownCheckRunsUnasked(t *testing.T) {
	for want, leak := range map[string]func(*mock.GroupSet, *unruly, group.ID){
		`^$`: func(set *mock.GroupSet, _ *unruly, id group.ID) { _ = set.Destroy(t.Context(), id) },
		`of \[a\], created at groupset_test.go:\d+, was never destroyed`: func(*mock.GroupSet, *unruly, group.ID) {},
		`is still held by a`: func(set *mock.GroupSet, a *unruly, id group.ID) {
			a.keeps = true
			_ = set.Destroy(t.Context(), id)
		},
		`1 x buffer of 8 bytes, created at groupset_test.go:\d+`: func(set *mock.GroupSet, a *unruly, id group.ID) {
			must(must(a.Group(id)).Device().Alloc(ccl.Local, 8))
			_ = set.Destroy(t.Context(), id)
		},
	} {
		test := &recordingT{}
		set := mock.NewGroupSet(test)
		a := &unruly{Worker: set.NewWorker("a")}
		leak(set, a, must(set.Create(t.Context(), []group.Member{a}, nil)))
		NewWithT(t).Expect(test.end()).To(MatchRegexp(want))
	}
}

func TestAWorkerChecksItsTensorsDevice(t *testing.T) {
	g, set := NewWithT(t), mock.NewGroupSet(t)
	a, b := set.NewWorker("a"), set.NewWorker("b")
	id := must(set.Create(t.Context(), []group.Member{a, b}, nil))
	onGPU := tensor.NewScope(must(a.Group(id)).Device(), ccl.Local)
	g.Expect(a.Check(must(a.Tensor(4, ccl.BFloat16, 2)))).To(Succeed())
	g.Expect(a.Send(t.Context(), id, b, must(onGPU.Of(1)))).To(MatchError("a: tensor 0, int64[], is on gpu:0, want cpu"))
	g.Expect(errors.Join(onGPU.Free(), set.Destroy(t.Context(), id))).To(Succeed())
}
