package settings_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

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
	NewWithT(t).Expect(want.All()).To(And(HaveKeyWithValue("ranks", "2,4"), HaveKeyWithValue("mock.devices", "4"), HaveKeyWithValue("timeout", "1m30s")))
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
			NewWithT(t).Expect(load(t, file)).To(HaveField("All()", want.All()))
		})
	}
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	for file, want := range map[string]string{
		"ranks: 2\nbackend: mock":                `:2: unknown key "backend"; the nearest is "backends"`,
		"mock:\n  device: 2":                     `:2: unknown key "mock.device"; the nearest is "mock.devices"`,
		"mok:\n  devices: 2":                     `:1: unknown key "mok.devices"; the nearest is "mock.devices"`,
		"\nranks: 0":                             `:2: ranks: want a whole number from 1 to 1024, not "0"`,
		"ranks:\n- 2\n- 1025":                    `:3: ranks: want a whole number from 1 to 1024, not "1025"`,
		"ranks: []":                              `:1: ranks: the list is empty`,
		"ranks: auto, 2":                         `:1: ranks: "auto" cannot be listed with other values`,
		"timeout: 30":                            `:1: timeout: "30" is not a duration; did you mean "30s"?`,
		"timeout: 5 minutes":                     `:1: timeout: "5 minutes" is not a duration; did you mean "5m"?`,
		"timeout: -1s":                           `:1: timeout: want a duration from 1ms`,
		"timeout: [1s]":                          `:1: timeout: want a plain value`,
		"level: quik":                            `:1: level: unknown value "quik"; the nearest is "quick"`,
		"focus: (":                               `:1: focus: error parsing regexp`,
		"label-filter: !area:ops":                `:1: label-filter: YAML needs quotes`,
		"ranks: 2\nseed: 1\nranks: 4":            `:3: ranks is already set on line 1`,
		"known-failures:\n- spec: a":             `:2: known-failures: each entry needs a spec and a reason`,
		"known-failures:\n- spec: a\n  reson: b": `:3: unknown key "reson"; the nearest is "reason"`,
		"known-failures: [a]":                    `:1: known-failures: want a list of entries`,
		"torch.import: os; exit()":               `:1: torch.import: "os; exit()" is not a name`,
		"ranks:2":                                `:1: want lines such as "ranks: 2"`,
		"ranks: 2\n  timeout: 1s":                `:2: not valid YAML`,
		strings.Repeat("#\n", 1<<19) + "#":       `: the file is over the limit of 1 MiB`,
	} {
		_, err := load(t, file)
		NewWithT(t).Expect(err).To(And(MatchError(settings.ErrInvalid), MatchError(ContainSubstring(fileName+want))))
	}
	s, _ := load(t, "backends:\n- mock\n- glo")
	NewWithT(t).Expect(s.CheckBackends([]string{"mock", "gloo"})).To(MatchError(ContainSubstring(`ginkgo.yml:3: unknown backend "glo"; the nearest is "gloo"`)))
}

func TestKnownFailuresKeepTheirText(t *testing.T) {
	g := NewWithT(t)
	s, err := load(t, "known-failures:\n- spec: a{1,2}=b\n  reason: it leaks, badly; x=1\n- {spec: c, reason: d}")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.KnownFailures).To(HaveExactElements(
		And(HaveField("Spec.String()", "a{1,2}=b"), HaveField("Reason", "it leaks, badly; x=1")), HaveField("Reason", "d")))
}

func TestLaterSourcesWin(t *testing.T) {
	g, folder := NewWithT(t), inFolder(t)
	g.Expect(os.WriteFile(fileName, []byte("ranks: 2\nseed: 2\nlevel: full\npython: env/bin/python"), 0o600)).To(Succeed())
	g.Expect(os.MkdirAll("a/b", 0o700)).To(Succeed())
	t.Chdir("a/b")
	t.Setenv("ALLCHECK_RANKS", "3, 5")
	t.Setenv("ALLCHECK_SEED", "3")
	t.Setenv("ALLCHECK_SERVICE_PORT", "not ours")
	s, err := settings.Load(map[string]string{"seed": "4"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.List("backends")).To(BeNil())
	g.Expect(s.Text("level")).To(Equal("full"))
	g.Expect(s.Text("python")).To(Equal(filepath.Join(folder, "env/bin/python")))
	g.Expect(s.Numbers("ranks")).To(Equal([]int{3, 5}))
	g.Expect(s.Text("seed")).To(Equal("4"))
}

func TestOtherSourcesAreCheckedToo(t *testing.T) {
	for name, tc := range map[string][2]string{
		"ALLCHECK_RANKS":   {"two", "ALLCHECK_RANKS: ranks: want a whole number"},
		"ALLCHECK_BACKEND": {"gloo", "ALLCHECK_BACKEND: unknown variable; the nearest is ALLCHECK_BACKENDS"},
		"ALLCHECK_CONFIG":  {"absent.yml", "absent.yml: no such file"},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t)
			t.Setenv(name, tc[0])
			NewWithT(t).Expect(settings.Load(nil)).Error().To(MatchError(ContainSubstring(tc[1])))
		})
	}
	g := NewWithT(t)
	inFolder(t)
	g.Expect(os.WriteFile("ginkgo.yaml", nil, 0o600)).To(Succeed())
	g.Expect(settings.Load(nil)).Error().To(MatchError(ContainSubstring("only if it is named ginkgo.yml")))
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
