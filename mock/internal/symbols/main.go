// Command symbols writes the drop-in's lists of NVIDIA's functions, results and attributes. Run it through "go generate".
//
// It reads the libraries and headers that .ci/install has put under $TEST_COMPONENTS, and takes only names and numbers from them.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

//go:generate go run .

// sourceFolder holds the drop-in's C sources.
const sourceFolder = "../../dropin/c"

func main() {
	if err := run(os.Getenv("TEST_COMPONENTS")); err != nil {
		fmt.Fprintln(os.Stderr, "symbols:", err)
		os.Exit(1)
	}
}

func run(components string) error {
	if components == "" {
		return errors.New("run .ci/install, and set TEST_COMPONENTS to its folder")
	}
	vendor, err := readVendor(components)
	if err != nil {
		return err
	}
	for path, text := range vendor.files() {
		if err := os.WriteFile(filepath.Join(sourceFolder, path), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
