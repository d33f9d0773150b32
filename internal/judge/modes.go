package judge

import "fmt"

// A spec about a mode first makes each of its calls plainly, and then in the mode. These say which of the two has failed.

// PlainCallFailed adds to the failure of a plain call that the mode is not to blame.
func PlainCallFailed(failure error, mode string) error {
	return fmt.Errorf("%w\nthe plain call fails, so the mode (%s) was not tried", failure, mode)
}

// EnteringMode is the step that a rank is at once the plain calls have been right. A hang or a crash is reported with it.
func EnteringMode(mode string) string {
	return fmt.Sprintf("the mode is %s; the plain call is right", mode)
}

// FailedInMode adds the mode to a failure that came after that step, unless there is no mode.
// If the failure has shrunk to a plain call, that has been wrong too this time.
func FailedInMode(failure error, mode string, hasShrunkToPlain bool) error {
	switch {
	case mode == "":
		return failure
	case hasShrunkToPlain:
		return fmt.Errorf("%w\nthe mode is %s, but the plain call can be wrong too", failure, mode)
	default:
		return fmt.Errorf("%w\n%s", failure, EnteringMode(mode))
	}
}
