package dropin

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
	"github.com/allcheck/allcheck/mock/python"
)

// pythonFolder is where the Python modules lie, within the folder of the libraries.
const pythonFolder = "python"

// installPython puts the Python modules in a folder of libraries that is being built.
func installPython(libraries string) error {
	return os.CopyFS(filepath.Join(libraries, pythonFolder), python.Files)
}

// pythonModules returns their paths within that folder, and all their text.
func pythonModules() (paths []string, text []byte) {
	_ = fs.WalkDir(python.Files, ".", func(name string, entry fs.DirEntry, _ error) error { // they are embedded, so nothing fails
		if !entry.IsDir() {
			content, _ := python.Files.ReadFile(name)
			paths = append(paths, filepath.Join(pythonFolder, name))
			text = append(text, content...)
		}
		return nil
	})
	return paths, text
}

// suiteEnvironment returns the variables by which a program's tests are known. A test that has started the mock itself is not one of them.
func suiteEnvironment(inherited []string, libraries string) []string {
	return []string{
		"PYTHONPATH=" + joinList(filepath.Join(libraries, pythonFolder), valueOf(inherited, "PYTHONPATH")),
		wire.PythonVariable + "=" + filepath.Join(libraries, pythonFolder),
		wire.TestVariable + "=",
		wire.OuterTestVariable + "=" + valueOf(inherited, wire.PytestVariable),
	}
}

// onlyQueried returns the error for a program that has succeeded, and has called nothing but these functions.
func onlyQueried(functions []string) error {
	seen := ""
	if len(functions) > 0 {
		seen = "\n  it called " + strings.Join(functions, ", ")
	}
	return ccl.Errorf(ccl.ErrUnavailable, `the program only asked about versions and devices, so nothing was checked%s
A suite does that when it skips all its GPU tests. If the program means to do no more, give --allow-queries-only`, seen)
}
