package mock_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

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
	g.Expect(side).To(And(
		HaveField("ID()", id),
		HaveField("Rank()", 1),
		HaveField("Comm().Rank", 1),
		HaveField("Size()", 2),
		HaveField("Transport()", "mock"),
	))
	g.Expect(side.Members()).To(HaveExactElements(BeIdenticalTo(a), BeIdenticalTo(b)))
	g.Expect(side.RankOf(b)).To(Equal(0))
	g.Expect(side.RankOf(outsider)).Error().To(MatchError(ContainSubstring("c is not in " + string(id))))
	g.Expect(side.SendStream()).NotTo(Equal(side.RecvStream()))
	g.Expect(set.Groups()).To(HaveKey(id))

	g.Expect(set.Destroy(t.Context(), id)).To(Succeed())
	g.Expect(set.Destroy(t.Context(), id)).To(Succeed())
	g.Expect(set.Groups()).To(BeEmpty())
	g.Expect(a.Group(id)).Error().To(MatchError(fmt.Sprintf("a is not in a group %q", id)))
	g.Expect(set.CheckTeardown(id)).To(Succeed())
	g.Expect(set.CheckTeardown("other")).To(MatchError(`this set never created a group "other"`))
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
	err := set.CheckInit(ab, mock.Creation{Members: ac.Members})
	g.Expect(err).To(HaveOccurred())
	checkGolden(t, "unexpected groups", err.Error())
}

func TestAFailedCreateLeavesNothing(t *testing.T) {
	var messages []string
	synctest.Test(t, func(t *testing.T) {
		g, set := NewWithT(t), mock.NewGroupSet(t)
		a, b := set.NewWorker("a"), set.NewWorker("b")
		never := make(chan error)
		defer close(never)
		refuses := &unruly{Worker: set.NewWorker("rude"), join: func() error { return errors.New("no") }}
		hangs := &unruly{Worker: set.NewWorker("slow"), join: func() error { return <-never }}
		for _, creation := range []mock.Creation{
			{},
			{Members: []group.Member{a, nil}},
			{Members: []group.Member{a, a}},
			{Members: []group.Member{a, b}, Communicator: ranksByName{"a": 0}},
			{Members: []group.Member{a, b}, Communicator: ranksByName{"a": 0, "b": 0}},
			{Members: []group.Member{a, refuses}},
			{Members: []group.Member{hangs, a}},
		} {
			_, err := set.Create(t.Context(), creation.Members, creation.Communicator)
			g.Expect(err).To(HaveOccurred())
			g.Expect(set.CheckInit()).To(Succeed())
			g.Expect(a.Groups()).To(BeEmpty())
			messages = append(messages, err.Error())
		}
	})
	checkGolden(t, "groups that cannot be created", strings.Join(messages, "\n"))
}

func TestTheTeardownCheckRunsUnasked(t *testing.T) {
	// failureAfter returns what a test is told if it creates a group, and then does this.
	failureAfter := func(then func(*mock.GroupSet, *unruly, group.ID)) string {
		test := &recordingT{}
		set := mock.NewGroupSet(test)
		a := &unruly{Worker: set.NewWorker("a")}
		then(set, a, must(set.Create(t.Context(), []group.Member{a}, nil)))
		test.cleanup()
		return test.failure
	}
	NewWithT(t).Expect(failureAfter(func(set *mock.GroupSet, _ *unruly, id group.ID) { _ = set.Destroy(t.Context(), id) })).To(BeEmpty())
	checkGolden(t, "a group is never destroyed", failureAfter(func(*mock.GroupSet, *unruly, group.ID) {}))
	checkGolden(t, "a member keeps a group", failureAfter(func(set *mock.GroupSet, a *unruly, id group.ID) {
		a.keeps = true
		_ = set.Destroy(t.Context(), id)
	}))
	checkGolden(t, "a member leaks a buffer", failureAfter(func(set *mock.GroupSet, a *unruly, id group.ID) {
		must(must(a.Group(id)).Device().Alloc(ccl.Local, 8))
		_ = set.Destroy(t.Context(), id)
	}))
}

func TestAWorkerChecksItsTensorsDevice(t *testing.T) {
	g, set := NewWithT(t), mock.NewGroupSet(t)
	a, b := set.NewWorker("a"), set.NewWorker("b")
	id := must(set.Create(t.Context(), []group.Member{a, b}, nil))
	onGPU := tensor.NewScope(must(a.Group(id)).Device(), ccl.Local)
	g.Expect(a.Check(must(a.Tensor(4, ccl.BFloat16, 2)))).To(Succeed())
	g.Expect(a.Send(t.Context(), id, b, must(onGPU.Of(1)))).To(MatchError("a: tensor 0, int64[], is on gpu:0, want cpu"))
	g.Expect(onGPU.Free()).To(Succeed())
	g.Expect(set.Destroy(t.Context(), id)).To(Succeed())
}
