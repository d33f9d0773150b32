package wire

import "github.com/allcheck/allcheck/harness/ccl"

// NodeKind is what a node of a graph does. CUDA numbers them alike.
type NodeKind int

// A group of NCCL's calls is a kernel. The mock has no semaphores.
const (
	NodeKernel NodeKind = iota
	NodeCopy
	NodeFill
	NodeHost
	NodeChild
	NodeEmpty
	NodeWaitEvent
	NodeRecordEvent
	NodeSignalSemaphore
	NodeWaitSemaphore
	NodeAlloc
	NodeFree
)

// NodeList is one of the lists of [ListNodes].
type NodeList int

const (
	// ListAll is a graph's nodes.
	ListAll NodeList = iota
	// ListRoots is those of them that come after no other.
	ListRoots
	// ListBefore is the nodes that a node depends on.
	ListBefore
	// ListAfter is the nodes that depend on it.
	ListAfter
	// ListFrontier is the nodes that a capturing stream's next one would depend on.
	ListFrontier
)

// ListNodes is answered with the list's length in [Result.Number], and with its node at the index, if it has one, in [Result.Handle].
//
//wire:request
type ListNodes struct {
	// Of is a graph, a node or a stream.
	Of    uint64
	List  NodeList
	Index int
}

// NodeInfo describes a node.
type NodeInfo struct {
	Kind NodeKind
	// Graph holds the node. Child is the graph of a [NodeChild], and Event that of a record or a wait.
	Graph   uint64
	Child   uint64
	Event   uint64
	Enabled bool
}

// DescribeNode is answered with [Result.Node], and for a [NodeHost] with [Result.HostCall].
//
//wire:request
type DescribeNode struct {
	// Exec is 0, or an executable graph whose copy of the node is meant.
	Exec uint64
	Node uint64
}

// FindInClone is answered with the clone's copy of the node in [Result.Handle].
//
//wire:request
type FindInClone struct {
	Node  uint64
	Clone uint64
}

// NewDraft is answered, in [Result.Handle], with a capturing stream for the work of one node.
// It ends with the [AddNode] or [SetNode] that names it, whether or not that succeeds, or with a [DestroyStream].
//
//wire:request
type NewDraft struct {
	GPU ccl.Location
}

// NodeWork is what a node is to do.
type NodeWork struct {
	Kind  NodeKind
	Draft uint64
	// Child is the graph of which a [NodeChild] takes a copy.
	Child uint64
}

// AddNode is answered with the node in [Result.Handle].
//
//wire:request "add node"
type AddNode struct {
	Graph uint64
	After []NodeRef
	Work  NodeWork
}

// SetNode replaces a node's work by other of the same kind.
//
//wire:request "change node"
type SetNode struct {
	// Exec is 0, or an executable graph whose copy of the node is meant.
	Exec uint64
	Node uint64
	Work NodeWork
}

// EnableNode says whether an executable graph's copy of a kernel, copy or fill does its work.
//
//wire:request "enable or disable node"
type EnableNode struct {
	Exec    uint64
	Node    uint64
	Enabled bool
}

// DestroyNode takes a node out of its graph, with its edges.
//
//wire:request "destroy node"
type DestroyNode struct {
	Node uint64
}

// ChangeEdge makes one node of a graph depend on another, or no longer.
//
//wire:request "change dependency"
type ChangeEdge struct {
	Graph  uint64
	From   uint64
	To     uint64
	Remove bool
}
