package main

import (
	"testing"

	// Ginkgo's command line passes its flags only to a package whose test files import it.
	_ "github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/suites"
)

var _ = suites.Register()

func TestConformance(t *testing.T) { harness.Run(t, "ring", backend) }
