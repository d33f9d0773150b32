package settings_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/internal/settings"
)

const fileName = "ginkgo.yml"

// inFolder moves to an empty folder, with none of the developer's own settings.
func inFolder(t *testing.T) string {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "ALLCHECK_") {
			t.Setenv(name, "")
		}
	}
	folder := t.TempDir()
	t.Chdir(folder)
	return folder
}

func load(t *testing.T, file string) (*settings.Settings, error) {
	if err := os.WriteFile(filepath.Join(inFolder(t), fileName), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return settings.Load(nil)
}

const clean = "backends: [mock, gloo]\nranks: [2, 4]\ntimeout: 90s\nmock:\n  devices: 4\n"

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	want, err := load(t, clean)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(want).To(And(HaveField("Ranks", []int{2, 4}), HaveField("Mock.Devices", 4), HaveField("Timeout", 90*time.Second)))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, file := range map[string]string{
		"BOM":             "\ufeff" + clean,
		"UTF-16":          utf16,
		"Windows-1252":    "# caf\xe9\n" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"comments":        "# mine\n---\n" + strings.ReplaceAll(clean, "\n", " # why\n\n") + "---\n",
		"tabs":            strings.ReplaceAll(clean, "  ", "\t"),
		"no-break spaces": strings.ReplaceAll(clean, " ", "\u00a0"),
		"commas":          "backends: Mock, gloo\nranks: 2,4\ntimeout: 1m 30s\nmock.devices: '4'\nlevel:\n",
		"block lists":     "backends:\n- mock\n- gloo\nranks:\n  - 2\n  - &four 4\n  - 2\ntimeout: 1.5m\nmock: {devices: *four}",
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(load(t, file)).To(HaveField("Map()", want.Map()))
		})
	}
}

func TestKnownFailuresKeepTheirText(t *testing.T) {
	g := NewWithT(t)
	s, err := load(t, "known-failures:\n- spec: a{1,2}=b\n  reason: it leaks, badly; x=1\n- {spec: c, reason: d}")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.KnownFailures).To(HaveExactElements(
		And(HaveField("Spec.String()", "a{1,2}=b"), HaveField("Reason", "it leaks, badly; x=1")), HaveField("Reason", "d")))
}

func TestLaterSourcesWin(t *testing.T) {
	g := NewWithT(t)
	folder := inFolder(t)
	file := "backends: mock\nranks: 2\nseed: 2\nlevel: full\npython: env/bin/python\nnccl.library: libnccl.so\nbaseline: ~/old"
	g.Expect(os.WriteFile(fileName, []byte(file), 0o600)).To(Succeed())
	g.Expect(os.MkdirAll("a/b", 0o700)).To(Succeed())
	t.Chdir("a/b")
	t.Setenv("HOME", "/home/me")
	t.Setenv("ALLCHECK_BACKENDS", "AUTO")
	t.Setenv("ALLCHECK_RANKS", "3, 5")
	t.Setenv("ALLCHECK_SEED", "3")
	t.Setenv("ALLCHECK_SERVICE_PORT", "not ours")

	s, err := settings.Load(map[string]string{"seed": "0", "report-dir": "out", "level": ""})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.Backends).To(BeNil())
	g.Expect(s.Ranks).To(Equal([]int{3, 5}))
	g.Expect(s.Seed).To(HaveValue(BeZero()))
	g.Expect(s.Level).To(Equal(settings.Full))
	g.Expect(s.Python).To(Equal(filepath.Join(folder, "env/bin/python")), "a path in the file starts there")
	g.Expect(s.ReportDir).To(Equal(filepath.Join(folder, "a/b/out")), "any other starts at the working directory")
	g.Expect(s.NCCL.Library).To(Equal("libnccl.so"), "a bare name is searched for")
	g.Expect(s.Baseline).To(Equal("/home/me/old"))
}

func TestTheDefaultsAsText(t *testing.T) {
	want := map[string]string{}
	for _, key := range settings.Keys {
		if key.Default != "" {
			want[key.Name] = key.Default
		}
	}
	NewWithT(t).Expect(settings.Default().Map()).To(Equal(want))
}

func TestValuesGetTheirUsualSpelling(t *testing.T) {
	for _, tc := range []struct{ key, given, want string }{
		{"no-blame", "Yes", "true"},
		{"expect.gpus", "0", "0"},
		{"coordinator", "[::1]", "[::1]"},
		{"coordinator", "node1:29400", "node1:29400"},
		{"bench.calls", "all_reduce_perf,AllGather", "all-reduce,all-gather"},
		{"bench.maxbytes", "1.5 KiB", "1536"},
		{"bench.datatype", "float16", "half"},
		{"bench.root", "-1", "all"},
		{"baseline-tolerance", "0 %", "0%"},
		{"expect.bandwidth", "reduce@1K=1e6,host-to-device=2.5GB/s", "reduce@1024=1e+06,host-to-device=2.5"},
	} {
		s, err := settings.FromMap(map[string]string{tc.key: tc.given})
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(s.Map()).To(HaveKeyWithValue(tc.key, tc.want))
	}
}

// loadEverySetting loads the sample that the API record is made from, which gives each key a value other than its default.
func loadEverySetting(t *testing.T) *settings.Settings {
	sample, err := filepath.Abs("../test/release/testdata/format-1.yml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	inFolder(t)
	t.Setenv("ALLCHECK_CONFIG", sample)
	s, err := settings.Load(nil)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s
}

func TestEverySettingSurvivesTheWayToARank(t *testing.T) {
	g := NewWithT(t)
	sent := loadEverySetting(t)

	encoded, err := json.Marshal(sent)
	g.Expect(err).NotTo(HaveOccurred())
	received := &settings.Settings{}
	g.Expect(json.Unmarshal(encoded, received)).To(Succeed())
	g.Expect(received).To(Equal(sent))

	texts := sent.Map()
	g.Expect(texts).To(HaveLen(len(settings.Keys)))
	g.Expect(settings.FromLookup(func(name string) string { return texts[name] })).To(HaveField("Map()", texts))
}

func TestEveryFieldHasAKeyOfItsOwn(t *testing.T) {
	s := settings.Default()
	var names []string
	var visit func(section reflect.Value)
	visit = func(section reflect.Value) {
		for field, value := range section.Fields() {
			switch {
			case field.Name == "File" || field.Name == "Origins":
			case value.Kind() == reflect.Struct:
				visit(value)
			default:
				names = append(names, s.KeyOf(value.Addr().Interface()).Name)
			}
		}
	}
	visit(reflect.ValueOf(s).Elem())
	for _, key := range settings.Keys {
		NewWithT(t).Expect(names).To(ContainElement(key.Name))
	}
	NewWithT(t).Expect(names).To(HaveLen(len(settings.Keys)))
}

func TestAChangedCopyLeavesTheOriginalAlone(t *testing.T) {
	g := NewWithT(t)
	original, err := load(t, clean)
	g.Expect(err).NotTo(HaveOccurred())
	changed, err := original.With(map[string]string{"ranks": "8", "not a key": "1"})
	g.Expect(err).NotTo(HaveOccurred())

	reason := errors.New("too many")
	g.Expect(changed).To(And(HaveField("Ranks", []int{8}), HaveField("Timeout", original.Timeout)))
	g.Expect(changed.Refuse(&changed.Ranks, reason)).To(MatchError("bad settings: ranks: too many"))
	g.Expect(original.Ranks).To(Equal([]int{2, 4}))
	g.Expect(original.Refuse(&original.Ranks, reason)).To(MatchError(HaveSuffix("ginkgo.yml:2: ranks: too many")))
	g.Expect(original.With(map[string]string{"ranks": "0"})).Error().To(MatchError(settings.ErrInvalid))
}

func TestTheLimitsAreThoseOfPackageFixtures(t *testing.T) {
	g := NewWithT(t)
	g.Expect(settings.MaxTasks).To(Equal(fixtures.MaxTasks))
	g.Expect(settings.Launchers).To(Equal(fixtures.Launchers()))
}

func FuzzFile(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte("mock: &a {devices: *a}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := settings.Default()
		if err := s.ReadText(data); err != nil && !errors.Is(err, settings.ErrInvalid) {
			t.Fatalf("%q gives an error of no kind: %v", data, err)
		}
	})
}
