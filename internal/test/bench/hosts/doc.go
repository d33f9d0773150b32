// Package hosts holds the benchmark of how the driver's time and memory grow with the number of hosts.
package hosts
