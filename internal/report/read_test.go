package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

const (
	formatOne           = "testdata/format-1.json"
	formatOneWithLedger = "testdata/format-1-ledger.json"
	formatOneWithFabric = "testdata/format-1-acceptance.json"
)

// The file never changes, but to gain fields: renaming or dropping one fails here.
func TestFormatOneIsReadAndWrittenAsItWas(t *testing.T) {
	g := NewWithT(t)
	r, err := Read(formatOne)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(r.Seed).To(BeEquivalentTo(1<<53 + 1))
	g.Expect(r.json()).To(MatchJSON(content(t, formatOne)))
}

// A reader from before the ledger passes over it, and must find the same verdict in the fields that it knows.
func TestTheLedgerIsOneMoreFieldOfFormatOne(t *testing.T) {
	g := NewWithT(t)
	r, err := Read(formatOneWithLedger)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(r.json()).To(MatchJSON(content(t, formatOneWithLedger)))
	g.Expect(r).To(And(HaveField("Version", 1), HaveField("Ledger.Entries", HaveLen(2)), HaveField("Ledger.Findings", HaveLen(1))))
}

func TestPortsGroupsAndBurnsAreMoreFieldsOfFormatOne(t *testing.T) {
	g := NewWithT(t)
	r, err := Read(formatOneWithFabric)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(r.json()).To(MatchJSON(content(t, formatOneWithFabric)))
}

func TestTheDocAndTheSampleNameEveryField(t *testing.T) {
	doc, sample := content(t, testenv.Root(), "docs", "reports.md"), content(t, formatOne)+content(t, formatOneWithLedger)+content(t, formatOneWithFabric)
	var visit func(path string, typ reflect.Type)
	visit = func(path string, typ reflect.Type) {
		for typ.Kind() == reflect.Slice || typ.Kind() == reflect.Pointer {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || typ.PkgPath() == "time" {
			return
		}
		// A top-level field that holds objects has a section of its own.
		section := doc
		if path != "" {
			_, section, _ = strings.Cut(doc, "### `"+path+"`")
			section, _, _ = strings.Cut(section, "\n#")
		}
		for field := range typ.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "-" {
				continue
			}
			if field.Anonymous {
				visit(path, field.Type)
				continue
			}
			if !strings.Contains(section, "`"+name+"`") {
				t.Errorf("docs/reports.md does not name %q in %q", name, path)
			}
			if !strings.Contains(sample, `"`+name+`"`) {
				t.Errorf("%s does not use %q", formatOne, name)
			}
			if path == "" {
				visit(name, field.Type)
			} else {
				visit(path, field.Type)
			}
		}
	}
	visit("", reflect.TypeFor[Report]())
}

func TestReadSaysWhatIsWrong(t *testing.T) {
	g := NewWithT(t)
	path := filepath.Join(t.TempDir(), "old.json")
	var messages []string
	for _, text := range []string{
		" \n",
		"{\n\"version\": 1,\n",
		"<testsuites/>",
		"[1]",
		"null",
		`{"version": 2, "specs": 7}`,
		`{"version": 0}`,
		`{"version": "1"}`,
		`{"version": 1}`,
		`{"version": 1, "figures": "fast"}`,
	} {
		g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
		_, err := Read(path)
		g.Expect(err).To(MatchError(ContainSubstring(path)), text)
		messages = append(messages, fmt.Sprintf("%q:\n  %s", text, strings.ReplaceAll(err.Error(), path, "old.json")))
	}
	golden.Failure(t, "read", strings.Join(messages, "\n"))
}

func TestReadRefusesAHugeFileUnread(t *testing.T) {
	g, dir := NewWithT(t), written(t, &Report{Verdict: Pass})
	g.Expect(Read(dir)).To(HaveField("Verdict", Pass))
	g.Expect(os.Truncate(filepath.Join(dir, jsonName), 1<<40)).To(Succeed())
	g.Expect(Read(dir)).Error().To(MatchError(errTooLarge))
}

func TestReadTakesByteOrderMarksAndLaterFields(t *testing.T) {
	const text = `{"version": 1, "verdict": "pass", "added_later": [1]}`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, encoded := range []string{text, "\ufeff" + text, wide} {
		NewWithT(t).Expect(decode([]byte(encoded))).To(HaveField("Verdict", Pass))
	}
}

// Whatever can be read can be written in all three forms, and read again.
func FuzzRead(f *testing.F) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(content(f, formatOne))); err != nil {
		f.Fatal(err)
	}
	f.Add(compact.Bytes())
	f.Add([]byte(`{"version":1,"verdict":"pass","figures":[{"busbw_gbps":1e308},{"bytes":-1,"algbw_gbps":5e-324}],"pairs":[{"gbps":-1},{"to":9}]}`))
	f.Add([]byte(`{"version":1,"verdict":"pass","figures":[{"busbw_gbps":5e-324}],"suspects":[{"kind":"link"}],"specs":[{}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := decode(data)
		if err != nil {
			return
		}
		g := NewWithT(t)
		r = r.published()
		g.Expect(r.html()).NotTo(BeEmpty())
		junit, err := r.junit()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(xml.Unmarshal(junit, new(junitFile))).To(Succeed())
		again, err := r.json()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(decode(again)).To(HaveField("Specs", HaveLen(len(r.Specs))))
	})
}
