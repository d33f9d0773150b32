// Package dropin presents the mock through the C ABIs of NCCL, CUDA's runtime and driver, NVML, RCCL and HIP,
// so that a program in any language runs on mock GPUs unchanged. It needs Linux.
//
// The libraries are thin C clients of the mock's hub, compiled on first use. They are not
// a Go c-shared build, which would take over the signal handlers of a Go program that loaded it.
package dropin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/allcheck/allcheck/harness/ccl"
)

//go:embed c
var sources embed.FS

type library struct {
	name string
	// arguments are its sources and flags.
	arguments []string
	aliases   []string
	// versioned gives each symbol the library's name as its version, which programs linked against NVIDIA's ask for.
	versioned bool
}

var (
	core      = library{name: "liballcheck-mock.so", arguments: []string{"link.c", "sites.c", "python.c", "gpus.c", "memory.c", "streams.c", "-ldl"}}
	nccl      = []string{"nccl_comm.c", "nccl_config.c", "nccl_calls.c", "nccl_memory.c", "nccl_absent.c"}
	cudart    = []string{"cudart_devices.c", "cudart_memory.c", "cudart_streams.c", "cudart_absent.c"}
	libraries = []library{
		{name: "libnccl.so.2", arguments: nccl, aliases: []string{"libnccl.so"}},
		{name: "librccl.so.1", arguments: append(nccl, "-DRCCL"), aliases: []string{"librccl.so"}},
		{name: "libcudart.so.12", arguments: append(cudart, "-DCUDART_12"), versioned: true},
		{name: "libcudart.so.13", arguments: cudart, aliases: []string{"libcudart.so"}, versioned: true},
		{name: "libcuda.so.1", arguments: []string{"cuda.c", "cuda_absent.c"}, aliases: []string{"libcuda.so"}},
		{name: "libnvidia-ml.so.1", arguments: []string{"nvml.c"}, aliases: []string{"libnvidia-ml.so"}},
		{name: "libamdhip64.so.6", arguments: []string{"hip.c"}, aliases: []string{"libamdhip64.so", "libamdhip64.so.5", "libamdhip64.so.7"}},
	}
	// -Bsymbolic keeps a library's calls to its own functions from reaching another that has the same names.
	flags = []string{"-std=gnu11", "-O1", "-fPIC", "-shared", "-pthread", "-Wl,-Bsymbolic", "-Wl,-z,nodelete", "-Wl,-rpath,$ORIGIN"}
)

const compileLimit = 2 * time.Minute

// Libraries returns the folder that holds the libraries, compiling them into the user's cache
// with $CC, or cc, if they are not there yet. A program may link against that folder,
// which also has the include and lib folders of an installation.
func Libraries(ctx context.Context) (string, error) {
	if runtime.GOOS != "linux" {
		return "", ccl.Errorf(ccl.ErrUnavailable, "the mock's C libraries need Linux")
	}
	cache, err := os.UserCacheDir()
	if err == nil {
		cache = filepath.Join(cache, "allcheck")
		err = os.MkdirAll(cache, 0o755)
	}
	if err != nil {
		return "", ccl.Errorf(ccl.ErrUnavailable, "no cache folder for the mock's C libraries (%w): set XDG_CACHE_HOME to a folder that you can write", err)
	}
	folder := filepath.Join(cache, "mock-"+fingerprint())
	if isComplete(folder) {
		return folder, nil
	}
	// Others may be building at the same time, so the folder appears whole or not at all.
	scratch, err := os.MkdirTemp(cache, "building-")
	if err == nil {
		defer os.RemoveAll(scratch)
		err = build(ctx, scratch)
	}
	if err == nil && !isComplete(folder) {
		if err = errors.Join(os.RemoveAll(folder), os.Rename(scratch, folder)); isComplete(folder) {
			err = nil
		}
	}
	if err != nil {
		return "", ccl.Errorf(ccl.ErrUnavailable, "building the mock's C libraries: %w", err)
	}
	return folder, nil
}

func isComplete(folder string) bool {
	return !slices.ContainsFunc(append(libraries, core), func(l library) bool {
		_, err := os.Stat(filepath.Join(folder, l.name))
		return err != nil
	})
}

// fingerprint changes with anything that would change the libraries.
func fingerprint() string {
	hash := sha256.New()
	_, _ = fmt.Fprint(hash, runtime.GOARCH, os.Getenv("CC"), flags, core, libraries)
	_ = fs.WalkDir(sources, "c", func(path string, _ fs.DirEntry, _ error) error {
		text, _ := sources.ReadFile(path) // embedded, so they are there
		hash.Write(text)
		return nil
	})
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

func findCompiler() ([]string, error) {
	if given := strings.Fields(os.Getenv("CC")); len(given) > 0 {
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

func build(ctx context.Context, folder string) error {
	compiler, err := findCompiler()
	if err != nil {
		return err
	}
	files, _ := fs.Sub(sources, "c")
	if err := os.CopyFS(folder, files); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, compileLimit)
	defer cancel()
	compile := func(l library, dependencies ...string) error {
		arguments := slices.Concat(compiler[1:], flags, []string{"-o", l.name, "-Wl,-soname," + l.name}, l.arguments, dependencies)
		if l.versioned {
			if err := os.WriteFile(filepath.Join(folder, l.name+".map"), []byte(l.name+" { global: *; };\n"), 0o644); err != nil {
				return err
			}
			arguments = append(arguments, "-Wl,--version-script="+l.name+".map")
		}
		cmd := exec.CommandContext(ctx, compiler[0], arguments...)
		cmd.Dir, cmd.WaitDelay = folder, time.Second
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s could not make %s: %w\n%s", compiler[0], l.name, cmp.Or(ctx.Err(), err), output)
		}
		for _, alias := range l.aliases {
			if err := os.Symlink(l.name, filepath.Join(folder, alias)); err != nil {
				return err
			}
		}
		return nil
	}
	if err := compile(core); err != nil {
		return err
	}
	var builds errgroup.Group
	for _, l := range libraries {
		builds.Go(func() error { return compile(l, core.name) })
	}
	return errors.Join(builds.Wait(), os.Symlink(".", filepath.Join(folder, "lib")), os.Symlink(".", filepath.Join(folder, "lib64")), os.Chmod(folder, 0o755))
}
