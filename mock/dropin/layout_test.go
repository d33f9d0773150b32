//go:build linux

package dropin

import (
	"debug/elf"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

func checkSyntax(t *testing.T, pattern string, flags ...string) {
	files, _ := filepath.Glob(pattern)
	NewWithT(t).Expect(files).NotTo(BeEmpty())
	output, err := testenv.TryCompile(slices.Concat(flags, []string{"-fsyntax-only"}, files)...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), output)
}

func TestTheSourceHasNoWarnings(t *testing.T) {
	t.Parallel()
	checkSyntax(t, "c/*/*.c", "-DRCCL", "-DCUDART_12")
}

func TestEveryFunctionAndConstantMatchesTheRealHeaders(t *testing.T) {
	t.Parallel()
	checkSyntax(t, "c/*/*.c", testenv.VendorHeaders(t, "2.32")...)
}

// sourceTexts returns the text of each .c and .h file, by its path within c.
func sourceTexts(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"*.h", "*/*.[ch]"} {
		paths, _ := fs.Glob(sources, pattern)
		for _, file := range paths {
			texts[file] = read(t, filepath.Join("c", file))
		}
	}
	NewWithT(t).Expect(texts).To(HaveKey("nccl/group.c"))
	return texts
}

// dependencies says which units each unit uses. A unit is a .c file together with its header, as in "nccl/group".
type dependencies map[string][]string

func (d dependencies) add(userFile, usedFile string) {
	user := strings.TrimSuffix(userFile, path.Ext(userFile))
	used := strings.TrimSuffix(usedFile, path.Ext(usedFile))
	if user != used && !slices.Contains(d[user], used) {
		d[user] = append(d[user], used)
	}
}

var includeLine = regexp.MustCompile(`(?m)^#include "(.*)"`)

func (d dependencies) addIncludes(texts map[string]string) {
	for file, text := range texts {
		for _, include := range includeLine.FindAllStringSubmatch(text, -1) {
			d.add(file, path.Join(path.Dir(file), include[1]))
		}
	}
}

// addCalls reads the library's objects, and so also finds what a file declares for itself.
func (d dependencies) addCalls(t *testing.T, lib library) {
	definedIn := map[string]string{}
	wanted := map[string][]string{}
	for _, o := range slices.Concat(hubClient.objects(), lib.objects()) {
		file, err := elf.Open(filepath.Join(prefix(t), o.path()))
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		symbols, err := file.Symbols()
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(file.Close()).To(Succeed())
		for _, symbol := range symbols {
			if symbol.Section == elf.SHN_UNDEF {
				wanted[o.source] = append(wanted[o.source], symbol.Name)
			} else if elf.ST_BIND(symbol.Info) == elf.STB_GLOBAL {
				definedIn[symbol.Name] = o.source
			}
		}
	}
	for source, names := range wanted {
		for _, name := range names {
			if definer, isOurs := definedIn[name]; isOurs {
				d.add(source, definer)
			}
		}
	}
}

// cycle returns units of which each uses the next and the last is the first, or nil if there are none.
func (d dependencies) cycle() []string {
	isClear := map[string]bool{}
	var visit func(trail []string, unit string) []string
	visit = func(trail []string, unit string) []string {
		if start := slices.Index(trail, unit); start >= 0 {
			return append(trail[start:], unit)
		}
		if isClear[unit] {
			return nil
		}
		for _, used := range d[unit] {
			if found := visit(append(trail, unit), used); found != nil {
				return found
			}
		}
		isClear[unit] = true
		return nil
	}
	for _, unit := range slices.Sorted(maps.Keys(d)) {
		if found := visit(nil, unit); found != nil {
			return found
		}
	}
	return nil
}

// crossings lists each use of another library's unit. The client, the installed headers and the top folder are for all.
func (d dependencies) crossings() []string {
	var found []string
	for user, all := range d {
		for _, used := range all {
			if !slices.Contains([]string{path.Dir(user), hubClient.folder, "include", "include/allcheck", "."}, path.Dir(used)) {
				found = append(found, user+" uses "+used)
			}
		}
	}
	return found
}

func TestTheFilesFormNoCycleAndNoLibraryUsesAnother(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	uses := dependencies{}
	for _, lib := range standIns {
		uses.addCalls(t, lib)
	}
	g.Expect(uses["nccl/call"]).To(ContainElements("nccl/group", "client/memory"), "the objects show the calls")
	uses.addIncludes(sourceTexts(t))
	g.Expect(uses.cycle()).To(BeEmpty())
	g.Expect(uses.crossings()).To(BeEmpty())

	uses.addIncludes(map[string]string{"client/hub.c": `#include "../nccl/group.h"`})
	g.Expect(uses.cycle()).To(ContainElements("client/hub", "nccl/group"))
	g.Expect(uses.crossings()).To(ConsistOf("client/hub uses nccl/group"))
}

var (
	macro = regexp.MustCompile(`(?m)^#define (?:.*\\\n)*.*`)
	// stubDefinition is how a macro defines a whole function, a stub or a C++ conversion, whose return is its own.
	stubDefinition = regexp.MustCompile(`(?:int [\w#]+\(void\)|operator \w+\(\) const) \{ return [^{}]*\}`)
	returnKeyword  = regexp.MustCompile(`\breturn\b`)
)

func macrosThatReturn(text string) []string {
	return slices.DeleteFunc(macro.FindAllString(text, -1), func(definition string) bool {
		return !returnKeyword.MatchString(stubDefinition.ReplaceAllString(definition, ""))
	})
}

func TestNoMacroReturnsFromItsCaller(t *testing.T) {
	for file, text := range sourceTexts(t) {
		NewWithT(t).Expect(macrosThatReturn(text)).To(BeEmpty(), file)
	}
	NewWithT(t).Expect(macrosThatReturn("#define NEED(x) \\\n    if (!(x)) return 1\n")).To(HaveLen(1))
}

// Two variants of a library share each object whose own source does not name their macro.
func TestNoHeaderDependsOnAVariant(t *testing.T) {
	for file, text := range sourceTexts(t) {
		for _, lib := range standIns {
			if lib.variant != "" && path.Ext(file) == ".h" {
				NewWithT(t).Expect(text).NotTo(MatchRegexp(`(?m)^#.*\b`+lib.variant+`\b`), file)
			}
		}
	}
}
