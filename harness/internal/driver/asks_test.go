package driver

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/settings"
)

func TestWhatTheSettingsAndTheFilterAskFor(t *testing.T) {
	type given = map[string]string
	for _, tc := range []struct {
		settings     given
		filter, want string
	}{
		{nil, "!area:bandwidth", ""},
		{given{"backends": "mock,gloo", "ranks": "2,4"}, "", "backend mock; backend gloo; ranks 2; ranks 4"},
		{given{"backends": "mock,gloo", "ranks": "2,4"}, "area:ops && ranks:4 && !backend:gloo", "backend mock; ranks 4; area ops"},
		{nil, "ranks:2 || ranks:8, backend:nccl", "backend nccl; ranks 2; ranks 8"},
		{nil, "Area:Ops || (area:health && slow)", "area ops; area health"},
		{nil, "!(area:ops || area:copy)", ""},
		{nil, "area: containsAny {ops, copy} && !area:health", "area ops; area copy"},
		{given{"bench.calls": "reduce", "bench.maxbytes": "1G"}, "!area:bandwidth", ""},
		{given{"bench.calls": "reduce", "bench.maxbytes": "1G"}, "", "timing reduce; timing every size"},
		{given{"bench.calls": "reduce", "bench.maxbytes": "1G"}, "area:bandwidth", "area bandwidth; timing reduce; timing every size"},
		{given{"bench.calls": "host-to-device", "bench.maxbytes": "1G"}, "area:bandwidth", "area bandwidth; timing host-to-device"},
		{
			given{"expect.bandwidth": "reduce=5,gather@1K=2", "baseline": "/old", "expect.gpus": "8", "soak": "1m"}, "",
			"floor reduce=5; floor gather@1024=2; baseline /old; expectation gpus=8; soak 1m0s",
		},
	} {
		g := NewWithT(t)
		s, err := settings.FromMap(tc.settings)
		g.Expect(err).NotTo(HaveOccurred())
		var names []string
		for _, ask := range asksOf(s, tc.filter) {
			names = append(names, ask.String())
		}
		g.Expect(strings.Join(names, "; ")).To(Equal(strings.TrimSuffix("specs selected; "+tc.want, "; ")), "%v, %q", tc.settings, tc.filter)
	}
}
