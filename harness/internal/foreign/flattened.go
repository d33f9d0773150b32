package foreign

import "strings"

// Flattens reports whether a user's code made err from cause with %v or the like, which keeps the
// cause's words and drops its type. It cannot tell that from an error that merely has the same words.
func Flattens(err, cause error) bool {
	return strings.Contains(err.Error(), cause.Error())
}
