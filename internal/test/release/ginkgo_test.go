package release

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// "ginkgo ./suites/..." runs every test that it finds, and shows its output. Users are to get the specs alone.
func TestGinkgoFindsNoTestButTheSuite(t *testing.T) {
	g := NewWithT(t)
	var testFiles []string
	err := fs.WalkDir(os.DirFS(testenv.Root()), "suites", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			testFiles = append(testFiles, path)
		}
		return err
	})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(testFiles).To(ConsistOf("suites/suites_test.go"))
}
