// Package growth holds the guard against a spec whose cost grows too fast with the job.
//
// It runs the specs on the mock in two worlds, one four times the other, and compares counts, which a busy machine does not change.
// It cannot see a term that is still small in the larger world, or time that a rank spends without calling or allocating.
package growth
