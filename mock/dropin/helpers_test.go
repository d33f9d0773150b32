//go:build linux

package dropin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// programsFolder holds the programs that the tests share.
var programsFolder string

func TestMain(m *testing.M) {
	var err error
	programsFolder, err = os.MkdirTemp("", "dropin-programs")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(programsFolder)
	m.Run()
}

var plainLibraries = sync.OnceValues(func() (string, error) { return Libraries(context.Background()) })

// prefix returns the folder of the libraries.
func prefix(t testing.TB) string {
	folder, err := plainLibraries()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return folder
}

// compilations has a func() (string, error) for each command line, which runs it once.
var compilations sync.Map

// compile builds a program as on a machine with neither NCCL nor CUDA. Tests that ask for the same one share it.
func compile(t testing.TB, source string, flags ...string) string {
	arguments := slices.Concat([]string{"-g", "-O0", "-DALLCHECK_OWN_HEADERS", "-I" + prefix(t) + "/include", source},
		flags, []string{"-L" + prefix(t) + "/lib", "-lnccl", "-lcudart", "-lcuda"})
	once, _ := compilations.LoadOrStore(fmt.Sprint(arguments), sync.OnceValues(func() (string, error) {
		folder, err := os.MkdirTemp(programsFolder, "")
		if err != nil {
			return "", err
		}
		path := filepath.Join(folder, "program")
		if output, err := testenv.TryCompile(append(arguments, "-o", path)...); err != nil {
			return "", fmt.Errorf("%w\n%s", err, output)
		}
		return path, nil
	}))
	path, err := once.(func() (string, error))()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return path
}

// setup says how to run a program. In the zero setup it has four GPUs, the plain libraries, and a timeout of an hour.
type setup struct {
	settings  ccl.Settings
	libraries string
	stdin     []byte
	// patience multiplies the time that the program is given.
	patience int
}

// run gives the program a minute. It looks at it more often than the product does, so that a stall is found sooner.
func (s setup) run(t testing.TB, program string, args ...string) (output string, err error) {
	g := NewWithT(t)
	settings := ccl.Settings{"mock.devices": "4", "timeout": "1h"}
	maps.Copy(settings, s.settings)
	m, err := newMachine(settings)
	g.Expect(err).NotTo(HaveOccurred())
	m.timing.Look = 5 * time.Millisecond
	if s.libraries == "" {
		s.libraries = prefix(t)
	}

	ctx, cancel := context.WithTimeout(t.Context(), time.Duration(max(s.patience, 1))*time.Minute)
	defer cancel()
	var printed bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin = bytes.NewReader(s.stdin)
	cmd.Stdout = &printed
	cmd.Stderr = &printed
	cmd.WaitDelay = 5 * time.Second
	err = m.run(ctx, s.libraries, cmd)
	g.Expect(ctx.Err()).NotTo(HaveOccurred(), "%s hung: %v\n%s", cmd, err, &printed)
	return printed.String(), err
}

func run(t testing.TB, settings ccl.Settings, program string, args ...string) (output string, err error) {
	return setup{settings: settings}.run(t, program, args...)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// findingsOf takes apart what [Run] has joined.
func findingsOf(t *testing.T, err error) []error {
	t.Helper()
	joined, ok := errors.AsType[interface {
		error
		Unwrap() []error
	}](err)
	NewWithT(t).Expect(ok).To(BeTrue(), "there are no findings: %v", err)
	return joined.Unwrap()
}

var address = regexp.MustCompile(`0x[0-9a-f]+`)

// expectGoldenFindings holds each finding's message, under the title that names its JUnit case, against a golden file.
func expectGoldenFindings(t *testing.T, name string, err error) {
	t.Helper()
	var texts []string
	for _, found := range findingsOf(t, err) {
		NewWithT(t).Expect(finding.Title(found)).NotTo(BeEmpty(), "%v", found)
		texts = append(texts, fmt.Sprintf("== %s\n%v", finding.Title(found), found))
	}
	golden.Failure(t, name, address.ReplaceAllString(strings.Join(texts, "\n\n"), "ADDRESS"))
}
