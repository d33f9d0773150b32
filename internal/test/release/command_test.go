package release

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

func allcheck(t *testing.T) string { return testenv.Build(t, "./cmd/allcheck", "build") }

var (
	commandLine = regexp.MustCompile(`(?m)^  (\w+) `)
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \S)?`)
)

// flagsByCommand reads the command's help. The value says whether a flag takes one.
func flagsByCommand(t *testing.T) map[string]map[string]bool {
	help := func(args ...string) string {
		output, err := testenv.Command(t.Context(), nil, allcheck(t), append(args, "--help")...).Output()
		if err != nil {
			t.Fatalf("allcheck %s --help: %v", args, err)
		}
		return string(output)
	}
	_, list, _ := strings.Cut(help(), "Available Commands:")
	list, _, _ = strings.Cut(list, "\n\n")
	commands := map[string]map[string]bool{}
	for _, command := range commandLine.FindAllStringSubmatch(list, -1) {
		_, text, _ := strings.Cut(help(command[1]), "Flags:\n")
		flags := map[string]bool{}
		for _, flag := range flagLine.FindAllStringSubmatch(text, -1) {
			flags[flag[1]], flags[flag[2]] = flag[3] != "", flag[3] != ""
		}
		delete(flags, "")
		commands[command[1]] = flags
	}
	if len(commands["run"]) == 0 {
		t.Fatalf("the help is no longer understood:\n%s", help())
	}
	return commands
}

func commandPromises(t *testing.T) []string {
	var lines []string
	for command, flags := range flagsByCommand(t) {
		lines = append(lines, "command: "+command)
		for flag, takesValue := range flags {
			if takesValue {
				flag += " VALUE"
			}
			lines = append(lines, fmt.Sprintf("command: %s %s", command, flag))
		}
	}
	for _, key := range settings.Keys {
		lines = append(lines, fmt.Sprintf("setting: %s, %s, default %q", key.Name, key.Variable(), key.Default))
	}
	for meaning, status := range map[string]verdict.Status{
		"passed": verdict.Pass, "a check failed": verdict.Fail, "bad usage or settings": verdict.BadUsage,
		"could not run, or checked nothing": verdict.NoRun, "correct, but too slow or unhealthy": verdict.Unfit,
	} {
		lines = append(lines, fmt.Sprintf("status: %d, %s", status, meaning))
	}
	return lines
}
