package fault

import (
	"strconv"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
)

// userSettings are the settings that this package heeds.
//
// It cannot use internal/settings: package mock imports this one, and a program that uses only the mock must not need
// the libraries that read ginkgo.yml.
type userSettings struct {
	fault string
	// fabric is zero unless the settings give the mock one.
	fabric faults.Fabric
	// largestWorld is 0 if allcheck chooses the worlds.
	largestWorld int
	isLevelFull  bool
	// These are passed on as text. backends is empty if allcheck chooses them.
	backends, seed, python string
}

// readSettings takes settings that have been checked already.
func readSettings(given ccl.Settings) userSettings {
	s := userSettings{
		fault:       given["mock.fault"],
		isLevelFull: given["level"] == "full",
		seed:        given["seed"],
		python:      given["python"],
	}
	if backends := given["backends"]; backends != "auto" {
		s.backends = backends
	}
	for size := range strings.SplitSeq(given["ranks"], ",") {
		ranks, _ := strconv.Atoi(size) // "auto" is 0
		s.largestWorld = max(s.largestWorld, ranks)
	}
	hostsPerSwitch, _ := strconv.Atoi(given["mock.hosts-per-switch"]) // one that is not set is 0
	hostsPerDomain, _ := strconv.Atoi(given["mock.hosts-per-domain"])
	if hostsPerSwitch+hostsPerDomain > 0 {
		gpusPerHost, _ := strconv.Atoi(given["mock.devices"])
		s.fabric = faults.Fabric{GPUsPerHost: gpusPerHost, HostsPerSwitch: hostsPerSwitch, HostsPerDomain: hostsPerDomain}
	}
	return s
}
