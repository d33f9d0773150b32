package model

import "github.com/allcheck/allcheck/harness/trace"

// agree is quick for identical calls, and leaves all others to the rules that the op checker shares.
func agree(a, b *call) bool {
	if a.meeting != nil && b.meeting != nil {
		return a.meeting.terms == b.meeting.terms
	}
	if a.graph != b.graph || a.isPreMulSum != b.isPreMulSum || a.config != b.config || !agreeInWords(a, b) {
		return false
	}
	if a.window != nil && b.window != nil {
		return a.window.isSymmetric == b.window.isSymmetric
	}
	isIdentical := a.hostCall == b.hostCall && a.Kind == b.Kind && a.Count == b.Count && a.DType == b.DType && a.Op == b.Op && a.Root == b.Root
	isSameTransfer := a.Kind.HasPeer() && b.Kind.HasPeer() && a.Count == b.Count && a.DType == b.DType
	return isIdentical || isSameTransfer || trace.Difference(a.describe(), b.describe()) == ""
}
