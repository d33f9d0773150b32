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

	"github.com/allcheck/allcheck/internal/awake"
)

// installedFiles returns the existing files of that name in the platform's usual folders.
func (p platform) installedFiles(name string) []string {
	var patterns []string
	for _, variable := range p.homeVariables {
		if home := os.Getenv(variable); home != "" {
			patterns = append(patterns, filepath.Join(home, "lib"), filepath.Join(home, "lib64"))
		}
	}
	var files []string
	for _, pattern := range append(patterns, p.folders...) {
		matches, _ := filepath.Glob(filepath.Join(pattern, name)) // a home that is a bad pattern has none
		files = append(files, matches...)
	}
	return files
}

// runtimeCandidates returns what to try for the runtime: the loader's path and, for HIP, the usual folders.
// CUDA's folders hold only a stub of its driver.
func (p platform) runtimeCandidates() []string {
	candidates := slices.Clone(p.runtimeFiles)
	if p.isHIP {
		for _, name := range p.runtimeFiles {
			candidates = append(candidates, p.installedFiles(name)...)
		}
	}
	return candidates
}

// libraryCandidates yields what to try for the collective library: the loader's path, the usual folders, then PyTorch's wheel.
// Python is started only if the search gets that far.
func (b binding) libraryCandidates(python string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(b.libraryFile) {
			return
		}
		for _, file := range b.installedFiles(b.libraryFile) {
			if !yield(file) {
				return
			}
		}
		for _, file := range b.wheelFiles(python) {
			if !yield(file) {
				return
			}
		}
	}
}

// wheelFiles returns the collective library of each of PyTorch's wheels that the interpreter can see.
func (b binding) wheelFiles(python string) []string {
	anyVersion := strings.TrimRight(b.libraryFile, ".0123456789") + "*" // ROCm's wheels drop the version from the name
	var files []string
	for _, folder := range b.pythonPath(cmp.Or(python, "python3")) {
		matches, _ := filepath.Glob(filepath.Join(folder, b.wheelFolder, anyVersion))
		if len(matches) > 0 {
			files = append(files, matches[0])
		}
	}
	return files
}

// pythonPath returns the absolute folders of the interpreter's sys.path, or none if it fails or is slow.
func (b binding) pythonPath(python string) []string {
	ctx, cancel := awake.WithTimeout(context.Background(), b.timing.PythonTimeout, context.DeadlineExceeded)
	defer cancel()
	cmd := exec.CommandContext(ctx, python, "-c", `import sys; print("\n".join(sys.path))`)
	cmd.WaitDelay = b.timing.PythonOutputGrace
	output, _ := cmd.Output() // with no Python there is no wheel
	folders := strings.Split(string(output), "\n")
	return slices.DeleteFunc(folders, func(folder string) bool { return !filepath.IsAbs(folder) })
}
