package judge

import "fmt"

// A spec about a mode first makes each of its calls plainly, and then in the mode. These are the steps that a rank is then at.
// A failure of any kind, even a hang, is reported with its step.

// BeforeMode is the step of the plain calls.
func BeforeMode(mode string) string { return fmt.Sprintf("the plain call, before the mode (%s)", mode) }

// InMode is the step once those have been right.
func InMode(mode string) string { return fmt.Sprintf("the mode is %s; the plain call is right", mode) }

// BeyondMode is the step of a failure in the mode that has then shrunk to a plain call.
func BeyondMode(mode string) string {
	return fmt.Sprintf("the mode is %s, but the plain call can be wrong too", mode)
}
