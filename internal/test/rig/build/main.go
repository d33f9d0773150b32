// Command build writes the rig for a release of NCCL to FOLDER/libnccl.so.2. TEST_COMPONENTS names the folder that .ci/install made.
//
//	go run ./internal/test/rig/build RELEASE FOLDER
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/allcheck/allcheck/internal/test/rig"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: go run ./internal/test/rig/build RELEASE FOLDER")
		os.Exit(2)
	}
	if err := write(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func write(release, folder string) error {
	components := os.Getenv("TEST_COMPONENTS")
	if components == "" {
		return errors.New("run .ci/install, and set TEST_COMPONENTS to its folder")
	}
	built, err := rig.Build(components, release)
	if err != nil {
		return err
	}
	library, err := os.ReadFile(built)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, filepath.Base(built)), library, 0o755)
}
