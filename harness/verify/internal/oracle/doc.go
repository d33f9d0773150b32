// Package oracle makes every rank's input to a call, and the result that the call must give.
//
// [Data] is built so that its reduction does not depend on the order in which a library takes the ranks, or else has a
// proven error bound. Any one element of an input or of the result can be computed alone, at a cost that does not grow
// with the number of ranks. A [Tile] holds a whole buffer of such elements in little memory.
//
// The package shares no arithmetic with the mock, not even the conversion of narrow floats, so that each checks the other.
package oracle
