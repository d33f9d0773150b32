package release

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// block is a fenced block of shell commands. Its mark is the word after "sh" on the fence.
type block struct {
	line         int
	mark, script string
}

// notRun are the marks of blocks that are only read. docs/releasing.md lists all the marks.
var notRun = []string{"needs-gpu", "needs-cluster", "needs-network", "needs-your-program", "in-ci"}

var (
	fence = regexp.MustCompile("(?ms)^ *```(?:sh|bash|shell)\\b *([^\n]*)\n(.*?)^ *```$")
	// call is allcheck's command and what follows, up to a comment, the next command, or the program of "allcheck mock".
	call = regexp.MustCompile(`(?:^|[\s/])allcheck +([a-z_]+)((?: +(?:'[^']*'|"[^"]*"|--?\w[^\s;|&]*|[^\s#;|&-][^\s;|&]*))*)`)
	// nccltestsCall is a program of nccl-tests, and its flags. Each of those has a value.
	nccltestsCall = regexp.MustCompile(`\w+_perf\w*(?: +-\S+ +\S+)*`)
	word          = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	link          = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
)

func pages(t *testing.T) []string {
	var all []string
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/*.md"} {
		found, _ := filepath.Glob(filepath.Join(testenv.Root(), pattern))
		all = append(all, found...)
	}
	NewWithT(t).Expect(len(all)).To(BeNumerically(">", 5))
	return all
}

func blocks(page string) []block {
	var all []block
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		all = append(all, block{1 + strings.Count(page[:at[0]], "\n"), page[at[2]:at[3]], page[at[4]:at[5]]})
	}
	return all
}

// misspellings lists the commands and flags of allcheck's that the script uses, and that do not exist.
func misspellings(script string, commands map[string]map[string]bool) []string {
	var wrong []string
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", " ")) {
		line, _, _ = strings.Cut(" "+line, " # ")
		for _, found := range call.FindAllStringSubmatch(line, -1) {
			if strings.HasSuffix(found[1], "_perf") { // see [refusedByStandIn]
				continue
			}
			flags, exists := commands[found[1]]
			if !exists {
				wrong = append(wrong, found[1])
				continue
			}
			for _, argument := range word.FindAllString(found[2], -1) {
				flag, _, _ := strings.Cut(argument, "=")
				if _, exists := flags[flag]; strings.HasPrefix(flag, "-") && !exists {
					wrong = append(wrong, found[1]+" "+flag)
				}
			}
		}
	}
	return wrong
}

// refusedByStandIn lists the script's command lines of nccl-tests whose program or flags allcheck does not take.
func refusedByStandIn(t *testing.T, script string) []string {
	var refused []string
	for _, line := range nccltestsCall.FindAllString(script, -1) {
		if testenv.Run(t, nil, allcheck(t), append(strings.Fields(line), "--help")...).Status != 0 {
			refused = append(refused, line)
		}
	}
	return refused
}

// run runs a block in a folder, and says what is wrong with it.
func (b block) run(t *testing.T, folder string) error {
	// A page shows how to run everything, and other tests do. Here a little of it is enough.
	env := []string{"ALLCHECK_RANKS=2", "PATH=" + filepath.Dir(allcheck(t)) + ":" + os.Getenv("PATH")}
	if !strings.Contains(strings.ToLower(b.script), "focus") {
		env = append(env, "ALLCHECK_LABEL_FILTER=area:ops")
	}
	options, want := "-eo", 0
	switch status, err := strconv.Atoi(strings.TrimPrefix(b.mark, "exits-")); {
	case slices.Contains(notRun, b.mark):
		options = "-no"
	case b.mark == "nightly":
		if !testenv.IsNightly() {
			options = "-no"
		}
	case b.mark == "needs-torch":
		env = append(env, "ALLCHECK_PYTHON="+testenv.Python(t, "torch"))
	case err == nil:
		want = status
	case b.mark != "":
		return fmt.Errorf("there is no mark %q", b.mark)
	}
	if result := testenv.Run(t, env, "env", "-C", folder, "bash", options, "pipefail", "-c", b.script); result.Status != want {
		return fmt.Errorf("exit status %d, want %d", result.Status, want)
	}
	return nil
}

// copyOfTheTree returns a fresh copy of the sources, in which the pages' commands may write what they like.
// Its path is the same on every run, since Go would compile every package again in a new folder.
func copyOfTheTree(t *testing.T) string {
	g := NewWithT(t)
	folder, release, err := testenv.HoldFolder("docs")
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(release)
	tree := filepath.Join(folder, "tree")
	g.Expect(os.RemoveAll(tree)).To(Succeed())
	g.Expect(os.Mkdir(tree, 0o700)).To(Succeed())
	t.Cleanup(func() { g.Expect(os.RemoveAll(tree)).To(Succeed()) })
	const copyTree = `tar -c -C "$0" --exclude ./.git --exclude ./.cache --exclude ./.gpu --exclude ./dist --exclude ./allcheck . | tar -x -C "$1"`
	g.Expect(testenv.Run(t, nil, "sh", "-c", copyTree, testenv.Root(), tree).Status).To(BeZero())
	return tree
}

func TestTheDocs(t *testing.T) {
	t.Parallel()
	if testenv.Race {
		t.Skip("the commands are run without the race detector")
	}
	folder := copyOfTheTree(t)
	commands := flagsByCommand(t)
	for _, path := range pages(t) {
		name, _ := filepath.Rel(testenv.Root(), path)
		for _, b := range blocks(read(t, path)) {
			t.Run(fmt.Sprint(strings.ReplaceAll(name, "/", "_"), ":", b.line), func(t *testing.T) {
				NewWithT(t).Expect(misspellings(b.script, commands)).To(BeEmpty())
				NewWithT(t).Expect(refusedByStandIn(t, b.script)).To(BeEmpty())
				NewWithT(t).Expect(b.run(t, folder)).To(Succeed())
			})
		}
	}
}

func TestAWrongCommandInTheDocsIsCaught(t *testing.T) {
	g, commands := NewWithT(t), flagsByCommand(t)
	page := blocks("text\n```sh\nfalse\ntrue\n```\n```go\nx\n```\n```sh exits-2\nallcheck run --ranks 0\n```\n```sh needs-gpu\nfalse\n```\n```sh needs-gpu\nif\n```\n```sh other\n```\n")
	var passes []bool
	for _, b := range page {
		passes = append(passes, b.run(t, t.TempDir()) == nil)
	}
	g.Expect(passes).To(Equal([]bool{false, true, true, false, false}))
	g.Expect(misspellings("srun -N 4 ./allcheck run -v --focus 'a -b' \\\n --rank=2 # allcheck is\nallcheck mock -- x --y\nallcheck walk\n", commands)).
		To(Equal([]string{"run --rank", "walk"}))
	g.Expect(refusedByStandIn(t, "./all_reduce_perf -b 8 -g 2\nallcheck allreduce_perf -g 2\nsrun ./gather_perf_mpi --gpus 2\n")).
		To(Equal([]string{"allreduce_perf -g 2", "gather_perf_mpi --gpus 2"}))
}

func TestTheDocsLinksLeadSomewhere(t *testing.T) {
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	code := regexp.MustCompile("(?s)```.*?```")
	for _, path := range pages(t) {
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, path), ""), -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(found[1], filepath.Base(path)))
			_, err := os.Stat(target)
			if err != nil || found[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(read(t, target), -1), func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == found[2]
			}) {
				t.Errorf("%s: the link %s leads nowhere", path, found[0][1:])
			}
		}
	}
}
