// Package bench holds the benchmarks whose figures are in docs/benchmarks.md. Each runs its peer beside it.
package bench
