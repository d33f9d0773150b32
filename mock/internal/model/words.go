package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// wordsIn returns nil for a call that no framework has made.
func wordsIn(requested *wire.Call) *wire.Words {
	if requested.Words.Name == "" {
		return nil
	}
	return new(requested.Words)
}

// inWords returns NCCL's description of a call as its framework has it.
func (c *call) inWords(described trace.Call) trace.Call {
	described.Text = c.words.Text
	const afterKind = 1
	described.Terms = slices.Insert(described.Terms, afterKind, trace.Term{Name: "dtype", Value: c.words.DType})
	if c.words.Shape != "" && !c.Kind.HasPeer() {
		described.Terms = slices.Insert(described.Terms, afterKind+1, trace.Term{Name: "shape", Value: c.words.Shape})
	}
	if c.Kind.HasPeer() {
		described.Terms = append(described.Terms, trace.Term{Name: "shape", Value: c.words.Shape})
	}
	return described
}

// agreeInWords reports whether two calls agree in what only their framework knows of them.
func agreeInWords(a, b *call) bool {
	if a.words == nil || b.words == nil {
		return true
	}
	isEitherFlat := a.Kind.HasPeer() && (a.words.Shape == "" || b.words.Shape == "")
	return a.words.DType == b.words.DType && (a.words.Shape == b.words.Shape || isEitherFlat)
}
