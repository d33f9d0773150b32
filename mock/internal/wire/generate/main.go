// Command generate writes the Go codec and the C header of package wire from its definition. Run it through "go generate".
//
// It reads that package as text and does not import it, so it works while the codec is stale or missing.
package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// definitionFiles returns the names of the files in package wire's folder that hold the definition.
func definitionFiles(folder string) []string {
	others, _ := fs.Glob(os.DirFS(folder), "requests_*.go") // the pattern is valid
	return slices.Concat([]string{"program.go", "requests.go"}, others, []string{"replies.go"})
}

// The generated files, by their paths from package wire's folder.
const (
	codecPath  = "codec.go"
	headerPath = "../../dropin/c/protocol.h"
)

func main() {
	if err := run("."); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(folder string) error {
	files, err := generate(folder)
	if err != nil {
		return err
	}
	for path, text := range files {
		if err := os.WriteFile(filepath.Join(folder, path), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// generate returns what each generated file should hold, given the definition in the folder.
func generate(folder string) (map[string][]byte, error) {
	definition, err := readDefinition(folder)
	if err != nil {
		return nil, err
	}
	codec, err := goCodec(definition)
	if err != nil {
		return nil, err
	}
	header, err := cHeader(definition)
	if err != nil {
		return nil, err
	}
	return map[string][]byte{codecPath: codec, headerPath: header}, nil
}
