package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// goIn runs a go command in an example's module, which must succeed.
func goIn(t *testing.T, example string, args ...string) string {
	result := testenv.Run(t, nil, "go", append([]string{"-C", filepath.Join(testenv.Root(), "examples", example)}, args...)...)
	NewWithT(t).Expect(result.Status).To(BeZero(), "go %s in examples/%s (if its go.mod is out of date, run go mod tidy there)", args, example)
	return result.Output
}

func TestTheTrainerExample(t *testing.T) {
	t.Parallel()
	output := goIn(t, "trainer", "test", "-count=1", "-v", "-vet=off", fmt.Sprint("-race=", testenv.Race), "./...")
	NewWithT(t).Expect(output).To(And(ContainSubstring("3 Passed"), ContainSubstring("PASS: TestEveryWorkerFindsTheLine")))
}

func TestTheBackendExample(t *testing.T) {
	t.Parallel()
	if testenv.Race {
		t.Skip("the example is a program of its own, built without the race detector")
	}
	g, dir := NewWithT(t), t.TempDir()
	program := filepath.Join(dir, "ring-check")
	goIn(t, "backend", "build", "-o", program)
	args := []string{"run", "--ranks", "3"}
	if !testenv.Thorough() {
		args = append(args, "--focus", "ops:|lifecycle:|random programs")
	}
	g.Expect(testenv.Run(t, nil, program, args...)).To(testenv.Ends(0, `ring: \d\d+ passed, 0 failed`))

	// The same, with the last element of each sum left out.
	source := filepath.Join(testenv.Root(), "examples", "backend", "ring", "arithmetic.go")
	faulty := strings.Replace(read(t, source), "range t.elements(other) {", "range t.elements(other[:max(0, len(other)-1)]) {", 1)
	g.Expect(os.WriteFile(filepath.Join(dir, "faulty.go"), []byte(faulty), 0o600)).To(Succeed())
	overlay := fmt.Sprintf(`{"Replace": {%q: %q}}`, source, filepath.Join(dir, "faulty.go"))
	g.Expect(os.WriteFile(filepath.Join(dir, "overlay.json"), []byte(overlay), 0o600)).To(Succeed())
	goIn(t, "backend", "build", "-overlay", filepath.Join(dir, "overlay.json"), "-o", program)
	result := testenv.Run(t, nil, program, "run", "--ranks", "2", "--focus", "reduce sum")
	g.Expect(result).To(testenv.Ends(1, "ring-check run"))
}
