// Package culprits has tests that score the command's suspects: on seeded mixes of faults, and on runs that have none.
package culprits
