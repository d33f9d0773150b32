//go:build linux

package dropin

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

const (
	example  = "../../examples/c-program"
	workflow = example + "/.github/workflows/collectives.yml"
	pipeline = example + "/.gitlab-ci.yml"
)

func TestTheExamplesJobsAreValid(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	tools := testenv.Component(t, "workflows/bin")
	g.Expect(testenv.Run(t, nil, tools+"/actionlint", workflow)).To(ends(0))
	g.Expect(testenv.Run(t, nil, tools+"/check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", pipeline)).To(ends(0))
}

func TestTheExamplesJobsPassAndCatchAMistake(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("make"); err != nil {
		testenv.Missing(t, "needs make")
	}
	if testenv.Race {
		t.Skip("the race detector adds nothing to this")
	}
	var github struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	var gitlab struct {
		Collectives struct {
			Script    []string
			Artifacts struct{ Reports struct{ JUnit string } }
		}
	}
	NewWithT(t).Expect(yaml.Unmarshal([]byte(read(t, workflow)), &github)).To(Succeed())
	NewWithT(t).Expect(yaml.Unmarshal([]byte(read(t, pipeline)), &gitlab)).To(Succeed())
	scripts := map[string][]string{"GitLab": gitlab.Collectives.Script}
	for _, step := range github.Jobs["mock"].Steps {
		scripts["GitHub"] = append(scripts["GitHub"], step.Run)
	}
	for name, lines := range scripts {
		// job runs every line but "go install", for which this checkout's build stands in. It returns the JUnit files.
		job := func(t *testing.T, flags string) (result testenv.Result, junit []string) {
			dir := t.TempDir()
			NewWithT(t).Expect(os.CopyFS(dir, os.DirFS(example))).To(Succeed())
			_ = os.Remove(dir + "/average") // a developer may have built it
			env := []string{"PATH=" + filepath.Dir(allcheck(t)) + ":" + os.Getenv("PATH"), "GITHUB_RUN_NUMBER=3", "CI_PIPELINE_IID=4", "CPPFLAGS=-Werror " + flags}
			result = testenv.Run(t, env, "sh", "-ec", `go() { :; }; cd "$0"; rm -rf reports`+"\n"+strings.Join(lines, "\n"), dir)
			paths, _ := filepath.Glob(filepath.Join(dir, gitlab.Collectives.Artifacts.Reports.JUnit))
			for _, path := range paths {
				junit = append(junit, read(t, path))
			}
			return result, junit
		}
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			result, junit := job(t, "")
			g.Expect(result).To(ends(0, `(8 ranks, 0 wrong values\n){2}$`))
			g.Expect(junit).To(And(HaveLen(2), HaveEach(MatchRegexp(isGreen.String()))))
			result, junit = job(t, "-DMISTAKE")
			g.Expect(result).To(ends(1, `rank 7 +all-reduce\(avg, float32 x 999\)  average\.c:\d+`))
			g.Expect(junit).To(ConsistOf(ContainSubstring(`<failure message="ranks disagree`)))
		})
	}
}
