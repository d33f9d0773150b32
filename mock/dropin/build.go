package dropin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/kernels"
	"github.com/allcheck/allcheck/internal/timing"
)

var (
	compileFlags = []string{"-std=gnu11", "-O1", "-fPIC", "-pthread"}
	// -Bsymbolic keeps a library's calls to its own functions from reaching another that has the same names.
	linkFlags = []string{"-shared", "-pthread", "-Wl,-Bsymbolic", "-Wl,-z,nodelete", "-Wl,-rpath,$ORIGIN"}
)

// kernelsFolder is where a build puts the source of allcheck's own kernels, beside the drop-in's.
const kernelsFolder = "kernels"

var (
	// hostBuild is those kernels, which the hub's client runs in place of their PTX.
	hostBuild = object{source: kernelsFolder + "/host.c"}
	// hostBuildFlags optimize it further than the rest, since every byte that a run checks goes through it.
	hostBuildFlags = []string{"-O2", "-include", "client/host_build.h", "-DPTX_TITLE=" + strconv.Quote(kernels.Title())}
)

// object is a source file, compiled in one way.
type object struct {
	source string
	// variant is the macro to define, if any.
	variant string
}

func (o object) path() string { return strings.TrimSuffix(o.source, ".c") + o.variant + ".o" }

// objects lists what the library is linked from. Two libraries of one folder share each object whose source does not name a variant.
func (l library) objects() []object {
	paths, _ := fs.Glob(sources, l.folder+"/*.c") // the pattern is valid
	var objects []object
	for _, path := range paths {
		next := object{source: path}
		text, _ := fs.ReadFile(sources, path) // it is embedded
		if bytes.Contains(text, []byte(l.variant)) {
			next.variant = l.variant
		}
		objects = append(objects, next)
	}
	return objects
}

// builder runs the C compiler in a folder that holds a copy of the sources.
type builder struct {
	// compiler is a program and its first arguments.
	compiler []string
	folder   string
	timing   timing.Program
}

// build makes an installation of the libraries in an empty folder. The sources and objects stay in it, for a debugger.
func build(ctx context.Context, cc, folder string, limits timing.Program) error {
	compiler, err := findCompiler(cc)
	if err != nil {
		return err
	}
	if err := os.CopyFS(folder, sources); err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(folder, kernelsFolder), kernels.Source); err != nil {
		return err
	}
	if err := installPython(folder); err != nil {
		return err
	}
	ctx, cancel := awake.WithTimeout(ctx, limits.Compile, fmt.Errorf("the build took over %s", limits.Compile))
	defer cancel()
	b := builder{compiler: compiler, folder: folder, timing: limits}

	objects := []object{hostBuild}
	for _, lib := range allLibraries {
		for _, o := range lib.objects() {
			if !slices.Contains(objects, o) {
				objects = append(objects, o)
			}
		}
	}
	if err := inParallel(ctx, objects, b.compile); err != nil {
		return err
	}
	if err := b.link(ctx, hubClient); err != nil {
		return err
	}
	if err := inParallel(ctx, standIns, b.link); err != nil {
		return err
	}
	if err := b.make(ctx, preloaded, preloadedArguments()); err != nil {
		return err
	}
	for _, name := range []string{"lib", "lib64"} {
		if err := os.Symlink(".", filepath.Join(folder, name)); err != nil {
			return err
		}
	}
	return os.Chmod(folder, 0o755)
}

// findCompiler returns the command that cc gives or, if that is empty, a compiler that is on the PATH.
func findCompiler(cc string) ([]string, error) {
	if given := strings.Fields(cc); len(given) > 0 {
		if _, err := exec.LookPath(given[0]); err != nil {
			return nil, fmt.Errorf("no C compiler: CC names %s: %w", given[0], err)
		}
		return given, nil
	}
	for _, name := range []string{"cc", "gcc", "clang"} {
		if _, err := exec.LookPath(name); err == nil {
			return []string{name}, nil
		}
	}
	return nil, errors.New("no C compiler: install gcc or clang, or name one in CC. It is needed once")
}

// inParallel does the work for each item, one for each processor at a time, and returns the first error.
func inParallel[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}

func (b builder) compile(ctx context.Context, o object) error {
	arguments := slices.Concat(compileFlags, []string{"-c", o.source})
	if o.variant != "" {
		arguments = append(arguments, "-D"+o.variant)
	}
	if o == hostBuild {
		arguments = append(arguments, hostBuildFlags...)
	}
	return b.make(ctx, o.path(), arguments)
}

func (b builder) link(ctx context.Context, lib library) error {
	arguments := slices.Concat(linkFlags, []string{"-Wl,-soname," + lib.name})
	for _, o := range lib.objects() {
		arguments = append(arguments, o.path())
	}
	if lib.name == hubClient.name {
		arguments = append(arguments, hostBuild.path(), "-ldl")
	} else {
		arguments = append(arguments, hubClient.name)
	}
	if lib.versioned {
		script := lib.name + ".map"
		if err := os.WriteFile(filepath.Join(b.folder, script), []byte(lib.name+" { global: *; };\n"), 0o644); err != nil {
			return err
		}
		arguments = append(arguments, "-Wl,--version-script="+script)
	}
	if err := b.make(ctx, lib.name, arguments); err != nil {
		return err
	}
	for _, alias := range lib.aliases {
		if err := os.Symlink(lib.name, filepath.Join(b.folder, alias)); err != nil {
			return err
		}
	}
	return nil
}

// preloadedArguments compiles and links the preloaded library. Whatever flags CC has, its dlopen must end in a jump,
// and it must bring no sanitizer into the processes that load it.
func preloadedArguments() []string {
	own, _ := fs.Glob(sources, "preload/*.c") // the pattern is valid
	return slices.Concat(
		[]string{"-std=gnu11", "-O2", "-foptimize-sibling-calls", "-fno-sanitize=all", "-fPIC", "-pthread", "-shared"},
		own, []string{"client/elf_file.c", "client/originals.c", "-ldl"})
}

// make has the compiler write the target. An error includes what the compiler printed.
func (b builder) make(ctx context.Context, target string, arguments []string) error {
	cmd := exec.CommandContext(ctx, b.compiler[0], slices.Concat(b.compiler[1:], []string{"-o", target}, arguments)...)
	cmd.Dir = b.folder
	cmd.Env = append(cmd.Environ(), "TMPDIR="+b.folder) // so that only one folder must have room
	cmd.WaitDelay = b.timing.CompilerOutput
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("%s could not make %s: %w\n%s", b.compiler[0], target, err, output)
}
