// Package clustertest holds the tests that run allcheck under real launchers, and on hosts in separate network namespaces.
// They need root, and what .ci/install-cluster installs.
package clustertest
