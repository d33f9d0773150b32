// Package golden holds what the product prints against files under review.
package golden

import (
	"testing"

	"github.com/sebdah/goldie/v2"
)

// Failure fails the test unless text equals testdata/failures/NAME.txt in the test's package.
// "go test -update" writes that file instead. The caller replaces whatever varies between runs, such as times and addresses.
func Failure(t *testing.T, name, text string) {
	t.Helper()
	files := goldie.New(t, goldie.WithFixtureDir("testdata/failures"), goldie.WithNameSuffix(".txt"))
	files.Assert(t, name, []byte(text+"\n"))
}
