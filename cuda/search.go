//go:build linux && cgo

package cuda

import (
	"cmp"
	"context"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// pythonLimit keeps a slow interpreter from holding up the verdict that there is no library.
const pythonLimit = 1500 * time.Millisecond

// installedFiles yields the existing files of that name in the platform's usual folders.
func (p platform) installedFiles(name string) iter.Seq[string] {
	var patterns []string
	for _, variable := range p.homes {
		if home := os.Getenv(variable); home != "" {
			patterns = append(patterns, filepath.Join(home, "lib"), filepath.Join(home, "lib64"))
		}
	}
	return func(yield func(string) bool) {
		for _, pattern := range slices.Concat(patterns, p.folders) {
			files, _ := filepath.Glob(filepath.Join(pattern, name))
			for _, file := range files {
				if !yield(file) {
					return
				}
			}
		}
	}
}

// libraryCandidates yields what to try for the collective library: the loader's path, the usual folders, then PyTorch's wheel.
func (p platform) libraryCandidates(settings ccl.Settings) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(p.file) {
			return
		}
		for file := range p.installedFiles(p.file) {
			if !yield(file) {
				return
			}
		}
		for _, folder := range pythonPath(cmp.Or(settings["python"], "python3")) {
			// ROCm's wheels drop the version from the name.
			files, _ := filepath.Glob(filepath.Join(folder, p.wheelFolder, strings.TrimRight(p.file, ".0123456789")+"*"))
			if len(files) > 0 && !yield(files[0]) {
				return
			}
		}
	}
}

func pythonPath(python string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), pythonLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, python, "-c", `import sys; print("\n".join(sys.path))`)
	cmd.WaitDelay = time.Millisecond
	output, _ := cmd.Output() // with no Python there is no wheel
	return slices.DeleteFunc(strings.Split(string(output), "\n"), func(folder string) bool { return !filepath.IsAbs(folder) })
}
