package testenv

import "github.com/onsi/gomega"

// Ends matches a [Result] with the status, whose output matches every pattern.
func Ends(status int, patterns ...string) gomega.OmegaMatcher {
	matchers := []gomega.OmegaMatcher{gomega.HaveField("Status", status)}
	for _, pattern := range patterns {
		matchers = append(matchers, gomega.HaveField("Output", gomega.MatchRegexp(pattern)))
	}
	return gomega.And(matchers...)
}
