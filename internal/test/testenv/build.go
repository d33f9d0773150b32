package testenv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// HoldFolder returns a folder that lasts from one run of the tests to the next, under .cache in the source tree.
// It waits until no other test holds that folder, in this process or another. The caller holds it until it calls release.
func HoldFolder(name string) (folder string, release func(), err error) {
	folder = filepath.Join(Root(), ".cache", name)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", nil, err
	}
	lock, err := os.Open(folder)
	if err != nil {
		return "", nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		lock.Close()
		return "", nil, fmt.Errorf("locking %s: %w", folder, err)
	}
	return folder, func() { lock.Close() }, nil
}

// builds has a func() (string, error) for each package that this process has asked for, which builds it once.
var builds sync.Map

// Build runs "go ARGS -o PATH pkg", and returns the path. The program has the race detector if this test does.
//
// The tests of all packages share the program, so that Go links it only when its sources have changed. Do not write in its folder.
func Build(tb testing.TB, pkg string, args ...string) string {
	tb.Helper()
	once, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return build(pkg, args) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

func build(pkg string, args []string) (string, error) {
	race := fmt.Sprint("-race=", Race)
	name := strings.ReplaceAll(filepath.Clean(pkg), "/", "-")
	if Race {
		name += "-race" // with no "=", by which env would take the program's path for a variable
	}
	folder, release, err := HoldFolder(name)
	if err != nil {
		return "", err
	}
	defer release()
	path := filepath.Join(folder, filepath.Base(pkg))
	cmd := exec.Command("go", slices.Concat(args, []string{race, "-o", path, pkg})...)
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	return path, dependOnTheSources()
}

// dependOnTheSources looks at every folder of the sources. "go test" reuses a result unless something that the test itself
// looked at has changed, and it cannot see what a compiler has read.
func dependOnTheSources() error {
	return filepath.WalkDir(Root(), func(_ string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) { // another test has removed a file of its own
			return nil
		}
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == ".cache") {
			return filepath.SkipDir
		}
		return nil
	})
}
