package release

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

const recordFile = "testdata/record.txt"

var update = flag.String("update", "", `rewrite the record: "add" for new promises alone, or "break" to drop old ones too`)

func lacking(from, lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(from, line) })
}

func TestTheRecord(t *testing.T) {
	now := slices.Compact(slices.Sorted(slices.Values(slices.Concat(exportedAPI(t, testenv.Root()), commandPromises(t), formatOnePromises(t)))))
	recorded := strings.Split(strings.TrimSpace(read(t, recordFile)), "\n")
	broken, added := lacking(now, recorded), lacking(recorded, now)
	switch {
	case *update == "break" || *update == "add" && len(broken) == 0:
		NewWithT(t).Expect(os.WriteFile(recordFile, []byte(strings.Join(now, "\n")+"\n"), 0o666)).To(Succeed())
	case len(broken) > 0:
		t.Errorf("an incompatible change: these promises are no longer kept (see docs/releasing.md)\n- %s\nand these are new\n+ %s",
			strings.Join(broken, "\n- "), strings.Join(added, "\n+ "))
	case len(added) > 0:
		t.Errorf("these are new; if they are to be promises, run: go test ./internal/test/release -run TestTheRecord -update add\n+ %s", strings.Join(added, "\n+ "))
	}
}

func read(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestOnlyAnIncompatibleChangeBreaksAPromise(t *testing.T) {
	const before = `package p
const Limit = 4
type Device interface{ Sync(stream int) error }
type Sealed interface{ sealed() }
type Call struct{ Count int; Done func(code int) }
type Key struct{ Name string }
func (Call) Size() int { return 0 }
func Join[T any](rank int, more ...T) {}
func hidden() {}
`
	changes := []struct {
		old, changed string
		breaks       bool
	}{
		{"stream int", "queue int", false},
		{"code int", "status int", false},
		{"Count int;", "Count, Root int;", false},
		{"sealed()", "sealed(); More()", false},
		{"func hidden()", "func Shown()", false},
		{"Limit = 4", "Limit = 5", true},
		{"error }", "error; Close() }", true},
		{"stream int", "stream uint", true},
		{"Count int;", "Count int64;", true},
		{"Name string", "Name string; tags []string", true},
		{"(Call) Size", "(*Call) Size", true},
		{"T any", "T comparable", true},
		{"...T", "[]T", true},
		{"func Join", "func join", true},
	}
	// One module holds every version, as packages a, b and so on, since loading is slow.
	g, dir := NewWithT(t), t.TempDir()
	write := func(path, text string) {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o700)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, path), []byte(text), 0o600)).To(Succeed())
	}
	write("go.mod", "module example.com/m\ngo 1.26\n")
	write("before/p.go", before)
	for i, change := range changes {
		write(string(rune('a'+i))+"/p.go", strings.Replace(before, change.old, change.changed, 1))
	}
	versions := map[string][]string{}
	for _, line := range exportedAPI(t, dir) {
		version, promise, _ := strings.Cut(line, ": ")
		versions[version] = append(versions[version], promise)
	}
	for i, change := range changes {
		broken := lacking(versions[string(rune('a'+i))], versions["before"])
		breaks := len(broken) > 0
		g.Expect(breaks).To(Equal(change.breaks), "%q to %q breaks %q", change.old, change.changed, broken)
	}
}
