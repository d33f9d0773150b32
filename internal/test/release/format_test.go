package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/settings"
)

// formatOnePromises is what each key of the sample file is read as. It fails if the sample leaves a key out.
func formatOnePromises(t *testing.T) []string {
	folder, err := filepath.Abs("testdata")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, key := range settings.Keys {
		t.Setenv(key.Variable(), "")
		NewWithT(t).Expect(os.Unsetenv(key.Variable())).To(Succeed())
	}
	t.Setenv("ALLCHECK_CONFIG", filepath.Join(folder, "format-1.yml"))
	s, err := settings.Load(nil)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	texts := s.Map()
	var lines []string
	for _, key := range settings.Keys {
		if texts[key.Name] == key.Default {
			t.Errorf("testdata/format-1.yml must set %s to something other than its default", key.Name)
		}
		lines = append(lines, fmt.Sprintf("format-1.yml: %s is %q", key.Name, strings.ReplaceAll(texts[key.Name], folder, ".")))
	}
	return lines
}
