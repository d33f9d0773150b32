package compare

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

// The files are as the first release wrote them, but for their paths and spaces, and with fewer figures.
func TestReportsOfTheFirstReleaseAreCompared(t *testing.T) {
	for name, want := range map[string]verdict.Status{
		"bench": verdict.Pass, "program": verdict.Pass, "fail": verdict.Fail, "checkpoint": verdict.NoRun, "no-calls": verdict.NoRun,
	} {
		path := filepath.Join("testdata", "first-release", name+".json")
		NewWithT(t).Expect(Files(t.Context(), []string{path, path}, Options{})).To(HaveField("ExitStatus", want), name)
	}
}

func TestEachDamagedReportIsRefusedByName(t *testing.T) {
	g := NewWithT(t)
	leave := enterEmptyFolder(t)
	paths := []string{saved(t, "", "sound.json", madeUp("node1")), "absent.json"}
	const sound = `{"version": 1, "verdict": "pass", "specs": [{"outcome": "passed"}]}`
	for _, file := range [][2]string{
		{"empty", ""},
		{"truncated", sound[:40]},
		{"trailing", sound + "\n" + sound},
		{"junit", "<testsuites/>"},
		{"other", `{"name": "package"}`},
		{"later", `{"version": 2}`},
		{"types", `{"version": 1, "verdict": "pass", "figures": [{"busbw_gbps": "fast"}]}`},
		{"contradiction", `{"version": 1, "verdict": "pass", "exit_status": 1}`},
	} {
		path := file[0] + ".json"
		g.Expect(os.WriteFile(path, []byte(file[1]), 0o600)).To(Succeed())
		paths = append(paths, path)
	}
	_, err := Files(t.Context(), paths, Options{})
	g.Expect(err).To(HaveOccurred())
	leave()
	golden.Failure(t, "damaged", err.Error())
}

func TestManyDamagedReportsAreCounted(t *testing.T) {
	var paths []string
	for number := range 100 {
		paths = append(paths, fmt.Sprint("testdata/absent", number))
	}
	NewWithT(t).Expect(Files(t.Context(), paths, Options{})).Error().To(MatchError(HaveSuffix("absent19: no such file or directory\nand 80 more")))
}

func TestTheDocNamesEveryFieldOfTheJSON(t *testing.T) {
	doc, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "compare.md"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		for typ.Kind() == reflect.Slice || typ.Kind() == reflect.Pointer {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct {
			return
		}
		for field := range typ.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name != "" && !strings.Contains(string(doc), "`"+name+"`") {
				t.Errorf("docs/compare.md does not name %q", name)
			}
			if field.IsExported() {
				visit(field.Type)
			}
		}
	}
	visit(reflect.TypeFor[Comparison]())
}

// Whatever is read can be compared, printed and made a baseline of.
func FuzzCompare(f *testing.F) {
	f.Add([]byte(`{"verdict":"pass","figures":[{"ranks":1,"algbw_gbps":1e308}],"pairs":[{"ranks":2,"to":-9,"gbps":5e-324}],"groups":[{"busbw_gbps":1}]}`),
		[]byte(`{"verdict":"pass","figures":[{"ranks":1,"algbw_gbps":5e-324}],"pairs":[{"ranks":2,"to":-9,"gbps":1e308}],"inventory":{"hosts":[{},{"name":"a"}]}}`))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var a, b report.Report
		if json.Unmarshal(first, &a) != nil || json.Unmarshal(second, &b) != nil {
			return
		}
		for _, c := range []*Comparison{compared(Options{}, &a, &b), compared(Options{Fleet: true}, &a, &b, &a, &b, &b)} {
			c.WriteBaseline(filepath.Join(t.TempDir(), "baseline.json"), "")
			g := NewWithT(t)
			g.Expect(c.Text()).To(HaveSuffix("exit status %d\n", c.ExitStatus))
			g.Expect(c.JSON()).To(ContainSubstring(`"exit_status": %d`, c.ExitStatus))
		}
	})
}
