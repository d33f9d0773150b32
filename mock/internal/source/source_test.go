package source

import (
	"testing"

	. "github.com/onsi/gomega"
)

// The tests of package dropin resolve the sites of real programs.
func TestASiteThatCannotBeReadStillNamesAPlace(t *testing.T) {
	for text, want := range map[string]string{
		"no site at all": "no site at all",
		"at \x021a2b 0 /absent/my train\x03, and \x021a2b 0 /absent/my train\x03": "at my train+0x1a2b, and my train+0x1a2b",
		"at \x02no frame\x1fff 0 /absent/train\x03":                               "at train+0xff",
		"at \x02\x03": "at an unknown place",
	} {
		NewWithT(t).Expect(new(Resolver).Expand(text)).To(Equal(want))
	}
}
