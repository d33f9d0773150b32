//go:build linux

package wheel

import (
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

var ends = testenv.Ends

// scratch holds the environment and the suite that the tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	scratch, err = os.MkdirTemp("", "wheel")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func allcheck(t *testing.T) string { return testenv.Build(t, "./cmd/allcheck", "build") }

// installScript builds the wheel, and installs it in a new environment. That takes torch, pytest and xdist from where they are.
const installScript = `set -eu
binary=$1 arch=$2 python=$3 tools=$4 scratch=$5
PATH=$tools/bin:$PATH ../.ci/wheel "$binary" "$arch" 1.2.3-SNAPSHOT-abc "$scratch"
"$python" -m venv --without-pip --system-site-packages "$scratch/venv"
echo "$tools"/lib/python3.*/site-packages >"$(echo "$scratch"/venv/lib/python3.*/site-packages)/tools.pth"
"$scratch/venv/bin/python" -m pip install -q --no-index "$scratch"/*.whl
sed "1c#!$scratch/venv/bin/python" "$tools/bin/pytest" >"$scratch/venv/bin/pytest"
chmod +x "$scratch/venv/bin/pytest"
cp -r testdata/suite testdata/torch "$scratch"`

var installation struct {
	sync.Once
	err error
}

// installed returns the path of a command of the environment that has the wheel. That is not on PATH.
func installed(t *testing.T, command string) string {
	tools := testenv.Component(t, "pytest")
	args := []string{"-c", installScript, "install", allcheck(t), runtime.GOARCH, testenv.Component(t, "torch/bin/python"), tools, scratch}
	installation.Do(func() {
		if output, err := exec.Command("bash", args...).CombinedOutput(); err != nil {
			installation.err = fmt.Errorf("%w\n%s", err, output)
		}
	})
	NewWithT(t).Expect(installation.err).NotTo(HaveOccurred())
	return filepath.Join(scratch, "venv", "bin", command)
}

// inSuite returns the arguments with which env runs a command in the suite's folder. The command may begin with variables.
func inSuite(t *testing.T, command ...string) []string {
	installed(t, "")
	return slices.Concat([]string{"-C", filepath.Join(scratch, "suite"), "PYTHONPYCACHEPREFIX=", "PYTHONDONTWRITEBYTECODE=", "COLUMNS=200"}, command)
}

func run(t *testing.T, command ...string) testenv.Result {
	t.Helper()
	return testenv.Run(t, nil, "env", inSuite(t, command...)...)
}

func pytest(t *testing.T, args ...string) testenv.Result {
	t.Helper()
	return run(t, append([]string{installed(t, "pytest")}, args...)...)
}

func needsMachineWithNoGPU(t *testing.T) {
	if devices, _ := filepath.Glob("/dev/nvidia[0-9]*"); len(devices) > 0 {
		t.Skip("the machine has a GPU")
	}
}

// junitCase is a test of pytest's --junitxml.
type junitCase struct {
	Name     string   `xml:"name,attr"`
	Failures []string `xml:"failure"`
	Errors   []string `xml:"error"`
}

// failuresOf runs pytest on the mock, and returns from its JUnit file the text of each test that has failed.
func failuresOf(t *testing.T, args ...string) (testenv.Result, map[string]string) {
	t.Helper()
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "junit.xml")
	result := pytest(t, append(args, "--allcheck", "--junitxml="+path)...)
	text, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	var file struct {
		Cases []junitCase `xml:"testsuite>testcase"`
	}
	g.Expect(xml.Unmarshal(text, &file)).To(Succeed())
	failures := map[string]string{}
	for _, c := range file.Cases {
		if texts := slices.Concat(c.Failures, c.Errors); len(texts) > 0 {
			failures[c.Name] += strings.Join(texts, "\n")
		}
	}
	return result, failures
}

// expectFailures holds the failures against a pattern for each test that is to have one.
func expectFailures(t *testing.T, failures, patterns map[string]string) {
	t.Helper()
	g := NewWithT(t)
	for name, pattern := range patterns {
		g.Expect(failures).To(HaveKeyWithValue(name, MatchRegexp(pattern)))
	}
	g.Expect(failures).To(HaveLen(len(patterns)))
}
