// Package hosts holds the benchmarks of how the driver's time and memory grow with the number of hosts.
//
// In one, each host has a real rank process. In the other the hosts are simulated by fixtures/internal/simhosts,
// which is light enough for the largest world. This package has what the simulated hosts and the real first one have in common.
package hosts
