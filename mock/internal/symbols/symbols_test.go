package main

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestTheGeneratedFilesAreFresh(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the lists are of the libraries for x86-64")
	}
	g := NewWithT(t)
	vendor, err := readVendor(filepath.Dir(testenv.Component(t, "cuda-13")))
	g.Expect(err).NotTo(HaveOccurred())
	for path, want := range vendor.files() {
		there, err := os.ReadFile(filepath.Join(sourceFolder, path))
		g.Expect(err).NotTo(HaveOccurred())
		if string(there) != want {
			t.Errorf(`%s is stale: run "go generate ./mock/internal/symbols"`, path)
		}
	}
}

func TestSymbolsArePairedWithReleasesInTheirOrder(t *testing.T) {
	const typedefs = `
typedef int (API *PFN_cuCopy_v10010)(void);
typedef int (API *PFN_cuCopy_v2000)(void);
typedef int (API *PFN_cuCopy_v10010_ptds)(void);
typedef int (API *PFN_cuCopy_v2000)(void);
typedef int (API *PFN_cuOnlyOnWindows_v2000)(void);`
	g := NewWithT(t)
	g.Expect(entryPoints([]string{"cuCopy_v2", "cuCopy", "cuCopy_v2_ptds", "cudbgMain"}, typedefs)).To(Equal([]entryPoint{
		{family{"cuCopy", false}, 2000, "cuCopy"},
		{family{"cuCopy", false}, 10010, "cuCopy_v2"},
		{family{"cuCopy", true}, 10010, "cuCopy_v2_ptds"},
	}))
	_, err := entryPoints([]string{"cuCopy"}, typedefs)
	g.Expect(err).To(MatchError(ContainSubstring("cuCopy has 1 symbols, but typedefs for the releases")))
}

func TestAMissingComponentIsNamed(t *testing.T) {
	NewWithT(t).Expect(run(t.TempDir())).To(MatchError(ContainSubstring("has no nccl-2.32/lib/libnccl.so.2: run .ci/install")))
}
