// Package rig runs the host code of NVIDIA's own libnccl with no GPU, for the project's tests. See docs/rig.md.
//
// The rig is a libnccl.so.2 for a program under "allcheck mock". It loads the real library, points that at a fake CUDA runtime,
// driver and NVML, and sends each call first to it and then to the drop-in, which moves the data.
// No kernel runs, so it cannot catch a wrong result of NCCL's, or say how fast NCCL moves data.
package rig

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

//go:embed c
var sources embed.FS

const fileName = "libnccl.so.2"

var errPlatform = errors.New("the rig needs Linux on x86-64")

func isSupported() bool { return runtime.GOOS == "linux" && runtime.GOARCH == "amd64" }

// Library returns the path of the rig for a release of NCCL: "2.22", "2.26", "2.27" or "2.32".
// The file is shared between tests, and is alone in its folder. Where the rig cannot be built, it calls [testenv.Missing].
func Library(tb testing.TB, release string) string {
	tb.Helper()
	if !isSupported() {
		testenv.Missing(tb, errPlatform.Error())
	}
	testenv.Component(tb, "nccl-"+release)
	testenv.Component(tb, "cuda")
	path, err := Build(os.Getenv("TEST_COMPONENTS"), release)
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// Build returns the path of the rig for a release that .ci/install put in the folder of components.
// It compiles the rig into the user's cache, with every warning an error, unless it is already there.
// The file may be copied anywhere on this machine, but it needs the components to stay where they are.
func Build(components, release string) (string, error) {
	if !isSupported() {
		return "", errPlatform
	}
	components, err := filepath.Abs(components)
	if err != nil {
		return "", err
	}
	nccl := filepath.Join(components, "nccl-"+release)
	header, err := releaseHeader(filepath.Join(nccl, "lib", fileName))
	if err != nil {
		return "", fmt.Errorf("reading NCCL %s: %w", release, err)
	}
	mockHeaders := filepath.Join(testenv.Root(), "mock/dropin/c")
	flags := compilerFlags(components, nccl, mockHeaders)

	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	digest, err := fingerprint(fmt.Sprint(header, flags), sources, os.DirFS(mockHeaders))
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "allcheck", "rig-"+release+"-"+digest, fileName)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := compile(path, header, flags); err != nil {
		return "", fmt.Errorf("building the rig for NCCL %s: %w", release, err)
	}
	return path, nil
}

// compilerFlags takes the folders of all components, of the release among them, and of the mock's headers.
func compilerFlags(components, nccl, mockHeaders string) []string {
	return []string{
		"-shared", "-fPIC", "-g", "-D_GNU_SOURCE", "-fvisibility=hidden",
		"-Wl,-Bsymbolic", "-Wl,-z,nodelete", "-Wl,-z,defs", "-Wl,-soname," + fileName,
		"-isystem", filepath.Join(nccl, "include"),
		"-isystem", filepath.Join(components, "cuda/targets/x86_64-linux/include"),
		"-iquote", mockHeaders,
	}
}

// fingerprint changes with the text, and with any file in the folders.
func fingerprint(text string, folders ...fs.FS) (string, error) {
	hash := sha256.New()
	hash.Write([]byte(text))
	for _, folder := range folders {
		err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(folder, path)
			hash.Write(content)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil)), nil
}

// compile makes the file appear whole or not at all, since other tests may be building it at the same time.
func compile(path, header string, flags []string) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(folder), "building-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	if err := os.CopyFS(scratch, sources); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(scratch, "c/release.h"), []byte(header), 0o644); err != nil {
		return err
	}
	files, err := filepath.Glob(filepath.Join(scratch, "c/*.c"))
	if err != nil {
		return err
	}
	built := filepath.Join(scratch, fileName)
	output, err := testenv.TryCompile(slices.Concat(flags, files, []string{"-o", built, "-ldl"})...)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return os.Rename(built, path)
}
