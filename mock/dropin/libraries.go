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
	"path/filepath"
	"runtime"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kernels"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/timing"
)

//go:embed c
var embedded embed.FS

// sources is the folder c.
var sources, _ = fs.Sub(embedded, "c") // the name is valid

// library is one of the shared libraries.
type library struct {
	name string
	// folder holds its sources, within c.
	folder string
	// variant is a macro that tells it from another library of the same folder. Only .c files may test for it, and no header.
	variant string
	// aliases are further names, such as the one that a linker looks for.
	aliases []string
	// versioned gives each symbol the library's name as its version, which programs linked against NVIDIA's ask for.
	versioned bool
}

// preloaded is the library that every process of a program gets through LD_PRELOAD: see c/preload/preload.c.
const preloaded = "liballcheck-preload.so"

var (
	// hubClient is what all the others link against.
	hubClient = library{name: "liballcheck-mock.so", folder: "client"}
	standIns  = []library{
		{name: "libnccl.so.2", folder: "nccl", aliases: []string{"libnccl.so"}},
		{name: "librccl.so.1", folder: "nccl", variant: "RCCL", aliases: []string{"librccl.so"}},
		{name: "libcudart.so.12", folder: "cudart", variant: "CUDART_12", versioned: true},
		{name: "libcudart.so.13", folder: "cudart", aliases: []string{"libcudart.so"}, versioned: true},
		{name: "libcuda.so.1", folder: "cuda", aliases: []string{"libcuda.so"}},
		{name: "libnvidia-ml.so.1", folder: "nvml", aliases: []string{"libnvidia-ml.so"}},
		{name: "libamdhip64.so.6", folder: "hip", aliases: []string{"libamdhip64.so", "libamdhip64.so.5", "libamdhip64.so.7"}},
	}
	// allLibraries leaves out the preloaded one, which is built in a way of its own.
	allLibraries = append([]library{hubClient}, standIns...)
)

// Libraries returns the folder that holds the libraries, compiling them into the user's cache
// with $CC, or cc, if they are not there yet or are damaged. A program may link against that folder,
// which also has the include and lib folders and the version.txt of a CUDA toolkit. Any error is a [ccl.ErrUnavailable].
func Libraries(ctx context.Context) (string, error) { return librariesBy(ctx, os.Getenv("CC")) }

// librariesBy is [Libraries], with cc in place of $CC.
func librariesBy(ctx context.Context, cc string) (string, error) {
	if runtime.GOOS != "linux" {
		return "", ccl.Errorf(ccl.ErrUnavailable, "the mock's C libraries need Linux")
	}
	cache, err := cacheFolder()
	if err != nil {
		return "", ccl.Errorf(ccl.ErrUnavailable,
			"no cache folder for the mock's C libraries (%w): set XDG_CACHE_HOME to a folder that you can write", err)
	}
	folder := filepath.Join(cache, "mock-"+fingerprint(cc))
	if strings.ContainsAny(folder, ":;") {
		return "", ccl.Errorf(ccl.ErrUnavailable, `LD_LIBRARY_PATH cannot hold the cache folder %s: set XDG_CACHE_HOME to one with no ":" or ";"`, cache)
	}
	if !isIntact(folder) {
		if err := install(ctx, cc, folder); err != nil {
			return "", ccl.Errorf(ccl.ErrUnavailable, "building the mock's C libraries: %w", err)
		}
	}
	if err := proc.CheckLoadable(filepath.Join(folder, hubClient.name)); err != nil {
		return "", ccl.Errorf(ccl.ErrUnavailable, "cannot load the mock's C libraries: %w", explainCache(err))
	}
	return folder, nil
}

func cacheFolder() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "allcheck")
	return cache, os.MkdirAll(cache, 0o755)
}

// install builds the libraries into the folder, and replaces a damaged one.
// Other processes may be doing the same, so the folder appears whole or not at all.
func install(ctx context.Context, cc, folder string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(folder), "building-")
	if err != nil {
		return explainCache(err)
	}
	defer os.RemoveAll(scratch)
	if err := build(ctx, cc, scratch, timing.Default().Program); err != nil {
		return explainBuild(err, scratch)
	}
	if err := seal(scratch); err != nil {
		return explainCache(err)
	}
	if isIntact(folder) {
		return nil
	}
	removeErr := os.RemoveAll(folder)
	renameErr := os.Rename(scratch, folder)
	if isIntact(folder) {
		return nil // whoever's it is
	}
	return explainCache(cmp.Or(removeErr, renameErr, errors.New("they were damaged as soon as they were built")))
}

// fingerprint changes with anything that would change the libraries.
func fingerprint(cc string) string {
	hash := sha256.New()
	_, _ = fmt.Fprint(hash, runtime.GOARCH, cc, compileFlags, linkFlags, hostBuildFlags, preloadedArguments(), allLibraries)
	for _, folder := range []fs.FS{sources, kernels.Source} {
		_ = fs.WalkDir(folder, ".", func(path string, _ fs.DirEntry, _ error) error {
			text, _ := fs.ReadFile(folder, path) // it fails only for a folder
			hash.Write(text)
			return nil
		})
	}
	_, modules := pythonModules()
	hash.Write(modules)
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
