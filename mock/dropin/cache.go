package dropin

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/mock/internal/rawio"
)

// checksumsFile records what a folder of the libraries held when it was built.
const checksumsFile = "checksums"

// seal records the folder's content, for [isIntact].
func seal(folder string) error {
	sums, err := checksums(folder)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, checksumsFile), []byte(sums), 0o644)
}

// isIntact reports whether the folder has every library and header, as it was built.
func isIntact(folder string) bool {
	recorded, err := os.ReadFile(filepath.Join(folder, checksumsFile))
	if err != nil {
		return false
	}
	sums, err := checksums(folder)
	return err == nil && sums == string(recorded)
}

// checksums has a line for each file that a program loads or is built against. It reads the libraries through the links that users do.
func checksums(folder string) (string, error) {
	paths, _ := fs.Glob(sources, "include/*.h") // the patterns are valid
	parts, _ := fs.Glob(sources, "include/*/*.h")
	modules, _ := pythonModules()
	paths = slices.Concat(paths, parts, modules)
	paths = append(paths, filepath.Join("lib64", hubClient.name), preloaded, "version.txt")
	for _, lib := range standIns {
		for _, name := range append([]string{lib.name}, lib.aliases...) {
			paths = append(paths, filepath.Join("lib", name))
		}
	}
	var lines strings.Builder
	for _, path := range paths {
		content, err := os.ReadFile(filepath.Join(folder, path))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&lines, "%08x %d %s\n", crc32.ChecksumIEEE(content), len(content), path)
	}
	return lines.String(), nil
}

// explainCache adds the cure to an error that has come of using the cache.
func explainCache(err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, proc.ErrNoExec):
		return fmt.Errorf("%w: set XDG_CACHE_HOME to a folder from which programs may run", err)
	case errno == syscall.ENOSPC, errno == syscall.EDQUOT:
		return fmt.Errorf("%w: make room in the cache folder, or set XDG_CACHE_HOME to one that has some", err)
	case errno == syscall.EROFS, errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w: set XDG_CACHE_HOME to a folder that you can write", err)
	default:
		return rawio.ExplainShortage(err)
	}
}

// What a build needs at most: room for one more of its files, and descriptors for the linker.
const (
	buildRoom        = 1 << 20
	buildDescriptors = 24
)

// explainBuild returns the reason for which a build in the folder has failed.
// A compiler tells of a full disk only in words, so this tries for itself whether the host is the cause.
func explainBuild(err error, folder string) error {
	hostErr := cmp.Or(tryDescriptors(), os.WriteFile(filepath.Join(folder, "room"), make([]byte, buildRoom), 0o600))
	return explainCache(cmp.Or(hostErr, err))
}

func tryDescriptors() error {
	for range buildDescriptors {
		file, err := os.Open(os.DevNull)
		if err != nil {
			return err
		}
		defer file.Close()
	}
	return nil
}
