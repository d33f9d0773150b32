package plan_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/plan"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/golden"
)

// machine describes the inputs of a plan.
type machine struct {
	// settings are "key=value" words.
	settings string
	// tasks are "host:gpus" words, with a letter for each GPU that the task sees. More than one means a launcher.
	tasks     string
	installed []string
	warning   string
}

func (m machine) inputs(t *testing.T) plan.Inputs {
	texts := map[string]string{}
	for word := range strings.FieldsSeq(m.settings) {
		key, value, _ := strings.Cut(word, "=")
		texts[key] = value
	}
	s, err := settings.FromMap(texts)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())

	words := strings.Fields(m.tasks)
	tasks := protocol.Tasks{Launched: len(words) > 1}
	surveys := make([]ccl.Inventory, len(words))
	lacking := map[int]string{}
	for number, word := range words {
		host, gpus, _ := strings.Cut(word, ":")
		tasks.All = append(tasks.All, fixtures.Task{Number: number, Host: host, Address: host + ".lan"})
		surveys[number] = ccl.Inventory{Shared: s.NCCL.ShareGPUs, Warnings: strings.Fields(m.warning)}
		for _, letter := range gpus {
			surveys[number].GPUs = append(surveys[number].GPUs, ccl.Info{UUID: "GPU-" + string(letter)})
		}
		if gpus == "" {
			lacking[number] = "there is no GPU"
		}
	}
	return plan.Inputs{
		Settings: s,
		Tasks:    tasks,
		Survey:   func(string) ([]ccl.Inventory, error) { return surveys, diagnose.ByHost(tasks, lacking) },
		Backends: []ccl.Backend{
			{Name: "mock"},
			{Name: "gloo", OnRequest: true},
			{Name: "torch:NAME", MayUseGPUs: true},
			{
				Name:      "nccl",
				Survey:    func(ccl.Settings) (ccl.Inventory, error) { panic("the plan surveys through its inputs") },
				Installed: func() []string { return m.installed },
			},
		},
	}
}

func worldsOf(p plan.Plan) string {
	var words []string
	for _, world := range p.Worlds {
		words = append(words, fmt.Sprintf("%s/%d", world.Backend, world.Size))
	}
	return strings.Join(words, " ")
}

func TestTheWorldsFollowTheSettingsAndTheGPUs(t *testing.T) {
	cases := []struct {
		machine
		worlds, narrowed string
	}{
		{machine{tasks: "n0:"}, "mock/1 mock/2 mock/3 mock/4", "mock/4"},
		{machine{tasks: "n0:abcd", settings: "ranks=2,3"}, "mock/2 mock/3 nccl/2 nccl/3", "nccl/2 nccl/3"},
		{machine{tasks: "n0:abcd", settings: "backends=nccl"}, "nccl/1 nccl/2 nccl/4", "nccl/4"},
		{machine{tasks: "n0:ab", settings: "backends=nccl expect.gpus=2"}, "nccl/1 nccl/2", "nccl/2"},
		{machine{tasks: "n0:a", settings: "backends=nccl"}, "nccl/1", "nccl/1"},
		{machine{tasks: "n0:a", settings: "backends=nccl nccl.share-gpus=true"}, "nccl/1 nccl/2", "nccl/2"},
		{machine{tasks: "n0:", settings: "backends=gloo,torch:ucc ranks=2"}, "gloo/2 torch:ucc/2", "gloo/2 torch:ucc/2"},
		{machine{tasks: "n0:ab n1:cde"}, "nccl/5", "nccl/5"},
		{machine{tasks: "n0:ab n0:ab n1:cd n1:cd"}, "nccl/4", "nccl/4"},
		{machine{tasks: "n0: n1: n2:", settings: "backends=mock"}, "mock/3", "mock/3"},
	}
	for _, tc := range cases {
		g, inputs := NewWithT(t), tc.inputs(t)
		made, err := plan.Make(inputs)
		g.Expect(err).NotTo(HaveOccurred(), "%+v", tc.machine)
		g.Expect(made).To(And(HaveField("Warnings", BeEmpty()), HaveField("Untested", BeNil())), "%+v", tc.machine)
		g.Expect(worldsOf(made)).To(Equal(tc.worlds), "%+v", tc.machine)
		g.Expect(worldsOf(made.Narrowed(inputs.Settings))).To(Equal(tc.narrowed), "%+v", tc.machine)
	}
}

func TestRanksAreDealtOutEvenlyAndNumberedByTask(t *testing.T) {
	cases := map[string]machine{
		"n0 0/1 GPU-a, n1 0/1 GPU-c":                             {tasks: "n0:ab n1:cd", settings: "ranks=2"},
		"n0 0/1 GPU-a, n1 0/3 GPU-b, n1 1/3 GPU-c, n1 2/3 GPU-d": {tasks: "n0:a n1:bcd"},
		"n0 0/2 GPU-a, n0 1/2 GPU-b, n1 0/1 GPU-c":               {tasks: "n0:ab n0:ab n1:c"},
		"n0 0/1 GPU-a, n0 0/1 GPU-b":                             {tasks: "n0:a n0:b"},
		"n0 0/2 GPU-a, n0 1/2 GPU-a, n1 0/1 GPU-b":               {tasks: "n0:a n1:b", settings: "ranks=3 nccl.share-gpus=true"},
	}
	for want, m := range cases {
		g := NewWithT(t)
		made, err := plan.Make(m.inputs(t))
		g.Expect(err).NotTo(HaveOccurred())
		world := made.Largest("nccl")
		var got []string
		for rank, place := range made.Places(world) {
			got = append(got, fmt.Sprintf("%s %d/%d %s", place.Host, place.LocalRank, place.LocalSize, place.GPU))
			g.Expect(place).To(And(HaveField("Rank", rank), HaveField("Hosts", world.Hosts)))
			hasAddress := place.Address != ""
			g.Expect(hasAddress).To(Equal(world.Hosts > 1), "a rank has an address only among several hosts")
		}
		g.Expect(strings.Join(got, ", ")).To(Equal(want))
	}
}

func TestWhatCannotBeTestedIsRefused(t *testing.T) {
	cases := map[string]struct {
		machine
		kind error
	}{
		"named-backend-without-gpus": {machine{tasks: "n0:", settings: "backends=nccl"}, ccl.ErrUnavailable},
		"more-ranks-than-gpus":       {machine{tasks: "n0:ab", settings: "ranks=3"}, ccl.ErrUnavailable},
		"more-tasks-than-gpus":       {machine{tasks: "n0:a n0:a"}, ccl.ErrUnavailable},
		"overlapping-gpus":           {machine{tasks: "n0:ab n0:bc"}, ccl.ErrUnavailable},
		"one-host-without-gpus":      {machine{tasks: "n0:a n1:"}, ccl.ErrUnavailable},
		"launch-without-gpus":        {machine{tasks: "n0: n1:"}, ccl.ErrUnavailable},
		"too-few-gpus":               {machine{tasks: "n0:ab n1:c", settings: "expect.gpus=2"}, diagnose.ErrUnfit},
		"fault-that-is-ignored":      {machine{tasks: "n0:", settings: "mock.fault=bitflip"}, settings.ErrInvalid},
	}
	for name, tc := range cases {
		_, err := plan.Make(tc.inputs(t))
		NewWithT(t).Expect(err).To(MatchError(tc.kind), name)
		golden.Failure(t, name, err.Error())
	}
}

func TestWhatGoesUntestedIsSaid(t *testing.T) {
	cases := map[string]machine{
		"warning-of-idle-gpus":    {tasks: "n0:abc n0:abc"},
		"warning-of-hidden-gpus":  {tasks: "n0:a n0:b"},
		"warning-of-a-small-size": {tasks: "n0:ab n1:cd", settings: "ranks=2"},
		"warning-of-a-survey":     {tasks: "n0:a n1:b", warning: "no-NVML"},
		"untested-gpu":            {tasks: "n0:", installed: []string{"0000:5d:00.0"}},
	}
	for name, m := range cases {
		made, err := plan.Make(m.inputs(t))
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		if made.Untested != nil {
			made.Warnings = append(made.Warnings, made.Untested.Error())
		}
		golden.Failure(t, name, strings.Join(made.Warnings, "\n"))
	}
}

func TestBackendsMustBeWellFormed(t *testing.T) {
	g, s := NewWithT(t), settings.Default()
	good := ccl.Backend{Name: "mock", Open: func(context.Context, ccl.Seat) (ccl.Device, error) { return nil, errors.ErrUnsupported }}
	g.Expect(plan.CheckBackends([]ccl.Backend{good}, s)).To(Succeed())
	g.Expect(plan.CheckBackends(nil, s)).To(MatchError(ContainSubstring("has no backend")))
	g.Expect(plan.CheckBackends([]ccl.Backend{good, good}, s)).To(MatchError(ContainSubstring("a Name of its own")))
	g.Expect(plan.CheckBackends([]ccl.Backend{{Name: "mock"}}, s)).To(MatchError(ContainSubstring("and an Open")))
}
