package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

const wireFolder = ".."

// staleFiles lists the generated files of the repository that differ from what the folder's definition gives.
func staleFiles(t *testing.T, folder string) []string {
	g := NewWithT(t)
	files, err := generate(folder)
	g.Expect(err).NotTo(HaveOccurred())
	var stale []string
	for path, want := range files {
		there, err := os.ReadFile(filepath.Join(wireFolder, path))
		g.Expect(err).NotTo(HaveOccurred())
		if !bytes.Equal(there, want) {
			stale = append(stale, path)
		}
	}
	return stale
}

func TestTheGeneratedFilesAreFresh(t *testing.T) {
	for _, path := range staleFiles(t, wireFolder) {
		t.Errorf(`%s is stale: run "go generate ./mock/internal/wire"`, filepath.Base(path))
	}
}

// definitionWith returns a folder with the definition, and with more source at the end of requests.go.
func definitionWith(t *testing.T, more string) string {
	g := NewWithT(t)
	root := t.TempDir()
	folder := filepath.Join(root, "internal", "wire")
	g.Expect(os.MkdirAll(folder, 0o700)).To(Succeed())
	g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(folder, headerPath)), 0o700)).To(Succeed())
	for _, name := range definitionFiles(wireFolder) {
		text, err := os.ReadFile(filepath.Join(wireFolder, name))
		g.Expect(err).NotTo(HaveOccurred())
		if name == "requests.go" {
			text = append(text, more...)
		}
		g.Expect(os.WriteFile(filepath.Join(folder, name), text, 0o600)).To(Succeed())
	}
	return folder
}

func TestANewRequestReachesBothLanguages(t *testing.T) {
	g := NewWithT(t)
	folder := definitionWith(t, `
//wire:request "rename"
type RenameComm struct {
	Comm uint64
	Mode Mode
}`)
	g.Expect(staleFiles(t, folder)).To(ConsistOf(codecPath, headerPath))
	g.Expect(run(folder)).To(Succeed())
	g.Expect(os.ReadFile(filepath.Join(folder, codecPath))).To(And(
		ContainSubstring(`func (RenameComm) Title() string { return "rename" }`),
		ContainSubstring(`v.Mode = readEnum(r, "RenameComm.Mode", lastMode)`)))
	g.Expect(os.ReadFile(filepath.Join(folder, headerPath))).To(And(
		ContainSubstring("OP_RENAME_COMM"),
		ContainSubstring("offsetof(struct rename_comm_request, mode) == 8")))
}

func TestWhatCannotTravelIsRefused(t *testing.T) {
	const request = "\n//wire:request\ntype Bad "
	for want, source := range map[string]string{
		"Bad.Next: a *Range cannot travel":                     request + "struct{ Next *Range }",
		"Bad.Ranks: int is not a struct of the definition":     request + "struct{ Ranks []int }",
		"Bad.Parts: Bad contains itself":                       request + "struct{ Parts []Bad }",
		"Bad: each field needs a name and a line of its own":   request + "struct{ Range }",
		"Bad is not a struct of the definition":                request + "int",
		"must be a quoted string, not bad":                     "\n//wire:request bad\ntype Bad struct{}",
		"Red is 1, but the constants of a Color must count up": "\ntype Color int\nconst Red Color = 1",
	} {
		NewWithT(t).Expect(run(definitionWith(t, source))).To(MatchError(ContainSubstring(want)))
	}
}
