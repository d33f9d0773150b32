// Package verify makes collective calls whose results are known, and says what is wrong with any that differs.
//
// [Data] is the oracle: inputs whose reduction does not depend on its order, and of which any element can be
// computed alone. A [Runner] makes a [Program] of calls on such data, between guard bytes and onto poisoned outputs,
// and shrinks one that fails. A [Plan] chooses the calls.
//
// It shares no arithmetic with the mock, so that each checks the other.
package verify
