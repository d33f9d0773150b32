//go:build linux

package dropin

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// allHeaders reaches every declaration in c/include but the small floats', which NVIDIA has only for C++, and the profiler's, which is not installed.
const allHeaders = `#include <stddef.h>
#include <cuda.h>
#include <cuda_runtime.h>
#include <nvml.h>
#include <nccl.h>
`

// isVendors matches the names that are NVIDIA's, and not the C library's or ours.
var isVendors = regexp.MustCompile(`^(cu|CU|nccl|NCCL|nvml|NVML|dim3|uint3)`).MatchString

// compileText runs the C compiler on a text, and returns what it printed.
func compileText(t *testing.T, text string, flags ...string) (string, error) {
	path := filepath.Join(t.TempDir(), "headers.c")
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return testenv.TryCompile(slices.Concat(flags, []string{"-fmax-errors=0", "-Wno-deprecated-declarations", "-Wno-tautological-compare", path})...)
}

func mustCompileText(t *testing.T, text string, flags ...string) string {
	output, err := compileText(t, text, flags...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), output)
	return output
}

// claims are lines of C that say what our headers declare, and so compile only with headers that agree.
type claims []string

func (c *claims) assert(format string, arguments ...any) {
	*c = append(*c, fmt.Sprintf("_Static_assert(%[1]s, %[1]q);", fmt.Sprintf(format, arguments...)))
}

// addType claims a type's size, and its members' values or places.
func (c *claims) addType(name string, declared dwarf.Type) {
	if declared.Size() > 0 {
		c.assert("sizeof(%s) == %d", name, declared.Size())
	}
	c.addFields(name, "", 0, declared)
}

// addFields claims the fields of a struct that lies within the named one, at the path and the offset. Padding may have any name.
func (c *claims) addFields(name, path string, offset int64, declared dwarf.Type) {
	parent, isStruct := declared.(*dwarf.StructType)
	if !isStruct {
		return
	}
	for _, field := range parent.Field {
		switch {
		case field.Name == "":
			c.addFields(name, path, offset+field.ByteOffset, field.Type)
		case field.BitSize == 0 && !regexp.MustCompile(`^(reserved|pad|unnamed)`).MatchString(field.Name):
			c.assert("offsetof(%s, %s) == %d", name, path+field.Name, offset+field.ByteOffset)
			c.assert("sizeof(((%s *)0)->%s) == %d", name, path+field.Name, field.Type.Size())
			c.addFields(name, path+field.Name+".", offset+field.ByteOffset, field.Type)
		}
	}
}

// addTypes reads an object's debugging information.
func (c *claims) addTypes(t *testing.T, object string) {
	g := NewWithT(t)
	file, err := elf.Open(object)
	g.Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	data, err := file.DWARF()
	g.Expect(err).NotTo(HaveOccurred())
	reader := data.Reader()
	for entry, err := reader.Next(); entry != nil; entry, err = reader.Next() {
		g.Expect(err).NotTo(HaveOccurred())
		name, _ := entry.Val(dwarf.AttrName).(string)
		if !isVendors(name) {
			continue
		}
		if entry.Tag == dwarf.TagEnumerator {
			c.assert("(long long)%s == %d", name, entry.Val(dwarf.AttrConstValue))
			continue
		}
		switch declared, _ := data.Type(entry.Offset); declared := declared.(type) { // any other entry is no type
		case *dwarf.TypedefType:
			c.addType(name, declared.Type)
		case *dwarf.StructType:
			c.addType(declared.Kind+" "+name, declared)
		}
	}
}

var prototype = regexp.MustCompile(`(?m)\*/ (extern [^(]*?(\w+) \(.*;)$`)

// addPrototypes reads the compiler's list of functions. Each must exist, and is declared again.
func (c *claims) addPrototypes(list string) {
	for _, match := range prototype.FindAllStringSubmatch(list, -1) {
		if isVendors(match[2]) {
			c.assert("sizeof(&%s) > 0", match[2])
			*c = append(*c, match[1])
		}
	}
}

var (
	// plainMacro matches one that has no parameters, and is neither empty nor an initializer.
	plainMacro = regexp.MustCompile(`(?m)^#define (\w+) ([^{"\n]+)$`)
	// renaming matches a macro that stands for a version of a function, or for a type.
	renaming = regexp.MustCompile(`^\w+(_v\d|ID|Value)$`)
)

// releaseMacros may differ: our headers claim to be CUDA 13.0 and NCCL 2.32.7, and NVIDIA's are of neighbouring releases.
var releaseMacros = []string{"CUDA_VERSION", "CUDART_VERSION", "NCCL_VERSION_CODE", "NCCL_PATCH"}

// addMacros reads the preprocessor's list of macros.
func (c *claims) addMacros(list string) {
	for _, match := range plainMacro.FindAllStringSubmatch(list, -1) {
		name, value := match[1], match[2]
		switch {
		case !isVendors(name) || slices.Contains(releaseMacros, name) || name == "CU_UUID_HAS_BEEN_DEFINED":
		case renaming.MatchString(value):
			c.assert("__builtin_strcmp(EXPANDED(%s), EXPANDED(%s)) == 0", name, value)
		default:
			c.assert("(long long)(%s) == (long long)(%s)", name, value)
		}
	}
}

// holdAgainstVendor returns the compiler's complaints about where the headers in the folder differ from NVIDIA's newest.
func holdAgainstVendor(t *testing.T, folder string) (claims, string) {
	object := filepath.Join(t.TempDir(), "object")
	functions := filepath.Join(t.TempDir(), "functions")
	ours := []string{"-DALLCHECK_OWN_HEADERS", "-I" + folder}
	mustCompileText(t, allHeaders, append(ours, "-c", "-g", "-fno-eliminate-unused-debug-types", "-aux-info", functions, "-o", object)...)
	var all claims
	all.addTypes(t, object)
	all.addPrototypes(read(t, functions))
	all.addMacros(mustCompileText(t, allHeaders, append(ours, "-E", "-dM")...))

	const expanded = "#define QUOTED(text) #text\n#define EXPANDED(text) QUOTED(text)\n"
	complaints, _ := compileText(t, allHeaders+expanded+strings.Join(all, "\n")+"\n", "-fsyntax-only", "-fno-diagnostics-show-caret",
		"-isystem", toolkit(t, "13")+"/include", "-isystem", testenv.Component(t, "nccl-2.32/include"))
	return all, complaints
}

func TestOurHeadersAgreeWithNVIDIAs(t *testing.T) {
	t.Parallel()
	all, complaints := holdAgainstVendor(t, "c/include")
	if complaints != "" {
		t.Error(complaints)
	}
	t.Logf("%d claims", len(all))
}

func TestAMistakeInOurHeadersIsFound(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	folder := t.TempDir()
	g.Expect(os.CopyFS(folder, os.DirFS("c/include"))).To(Succeed())
	planted := strings.NewReplacer(
		"CU_CTX_MAP_HOST = 0x08", "CU_CTX_MAP_HOST = 0x09",
		"cuCtxSetFlags(unsigned flags)", "cuCtxSetFlags(long flags)",
		"cuCtxGetFlags(", "cuCtxGetFlag(",
		"cuCtxCreate cuCtxCreate_v4", "cuCtxCreate cuCtxCreate_v3",
		"int numExecAffinityParams", "short numExecAffinityParams",
		"cudaDeviceMapHost 0x08", "cudaDeviceMapHost 0x09",
	)
	for _, name := range []string{"allcheck/driver_devices.h", "allcheck/runtime_devices.h"} {
		path := filepath.Join(folder, name)
		g.Expect(os.WriteFile(path, []byte(planted.Replace(read(t, path))), 0o600)).To(Succeed())
	}
	_, complaints := holdAgainstVendor(t, folder)
	for _, name := range []string{"CU_CTX_MAP_HOST", "cuCtxSetFlags", "cuCtxGetFlag", "cuCtxCreate_v3", "numExecAffinityParams", "cudaDeviceMapHost"} {
		g.Expect(complaints).To(MatchRegexp(`error: .*\b` + name + `\b`))
	}
}

// compileCxx runs the C++ compiler, with every warning an error.
func compileCxx(t *testing.T, arguments ...string) {
	if _, err := exec.LookPath("c++"); err != nil {
		testenv.Missing(t, "needs c++")
	}
	output, err := exec.Command("c++", append([]string{"-Wall", "-Wextra", "-Werror"}, arguments...)...).CombinedOutput()
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), "%s", output)
}

func TestEachHeaderStandsAloneAndGivesWayToNVIDIAs(t *testing.T) {
	t.Parallel()
	headers, _ := filepath.Glob("c/include/*.h")
	var sources []string
	var all string
	for _, header := range headers {
		line := "#include <" + filepath.Base(header) + ">\n"
		source := filepath.Join(t.TempDir(), "alone.c")
		NewWithT(t).Expect(os.WriteFile(source, []byte(line), 0o600)).To(Succeed())
		sources = append(sources, source)
		all += line
	}
	ours := []string{"-fsyntax-only", "-DALLCHECK_OWN_HEADERS", "-Ic/include"}
	mustCompileText(t, all, slices.Concat(ours, sources)...)
	compileCxx(t, slices.Concat(ours, []string{"-std=c++11", "-x", "c++"}, sources)...)

	macros := mustCompileText(t, all, "-E", "-dM", "-Ic/include", "-isystem", toolkit(t, "13")+"/include", "-isystem", testenv.Component(t, "nccl-2.32/include"))
	NewWithT(t).Expect(regexp.MustCompile(`ALLCHECK_\w+`).FindAllString(macros, -1)).To(ConsistOf("ALLCHECK_CUDA_PROFILER_API_H", "ALLCHECK_H"),
		"the profiler's header is not installed, and allcheck.h is not NVIDIA's")
}

func TestACallThroughOurCxxOverloadsIsNamedByTheProgramsLine(t *testing.T) {
	t.Parallel()
	const source = "testdata/overloads.cc"
	program := filepath.Join(t.TempDir(), "program")
	compileCxx(t, "-g", "-DALLCHECK_OWN_HEADERS", "-I"+prefix(t)+"/include", source, "-L"+prefix(t)+"/lib", "-lcudart", "-o", program)
	_, err := run(t, nil, program)
	for _, pattern := range wanted(t, source) {
		NewWithT(t).Expect(err).To(MatchError(MatchRegexp(pattern)))
	}
}

func TestTheSmallFloatsConvertAsNVIDIAsDo(t *testing.T) {
	t.Parallel()
	checksums := func(flags ...string) string {
		program := filepath.Join(t.TempDir(), "program")
		compileCxx(t, append(flags, "-O1", "-o", program, "testdata/small_floats.cc")...)
		output, err := exec.Command(program).Output()
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		return string(output)
	}
	theirs := strings.Split(checksums("-isystem", testenv.CUDA(t, "include")), "\n")
	NewWithT(t).Expect(len(theirs)).To(BeNumerically(">", 10))
	NewWithT(t).Expect(strings.Split(checksums("-DALLCHECK_OWN_HEADERS", "-Ic/include"), "\n")).To(ConsistOf(theirs))
}
