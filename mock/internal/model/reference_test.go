package model

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// This file is a naive account of what a program of collectives and transfers does, written from docs/mock.md and
// sharing nothing with the model. It sees the whole program at once, pairs its calls up front, and runs it to a fixed point.

// program holds each rank's steps.
type program [][]programStep

// programStep is a group of calls or, if it has none, a sync of the stream.
type programStep struct {
	calls  []programCall
	stream int
}

// programCall reads one of its rank's buffers and writes another. All hold int32, and reductions are sums.
type programCall struct {
	kind              ccl.Kind
	comm, stream      int
	count, root, peer int
	input, output     int
}

// memory holds the elements of each buffer of each rank.
type memory [][][]int32

// prediction is what must come of a program.
type prediction struct {
	// mayMismatch and mayDeadlock say which findings are right. If neither is, the program must end with this memory.
	mayMismatch, mayDeadlock bool
	memory                   memory
}

// placedCall is a call, and where it is in the program.
type placedCall struct {
	programCall
	rank, step int
	isDone     bool
}

// rendezvous is the calls that belong together, of which there should be so many.
type rendezvous struct {
	calls  []*placedCall
	wanted int
}

func predict(p program, initial memory) prediction {
	meetings, byStep := pairCalls(p)
	result := prediction{memory: make(memory, len(p))}
	for rank, buffers := range initial {
		for _, buffer := range buffers {
			result.memory[rank] = append(result.memory[rank], slices.Clone(buffer))
		}
	}
	for _, m := range meetings {
		if len(m.calls) < m.wanted {
			// The rank that lacks the call may finish, or may block first on a call that is behind this one.
			result.mayMismatch, result.mayDeadlock = true, true
		}
		if !m.agrees() {
			result.mayMismatch = true
		}
	}

	// A GPU runs its groups one at a time in the order of issue. A sync only delays the issue of later
	// groups until earlier ones are done, which they wait for anyway. So syncs have no part in this.
	isFirstUnfinished := func(c *placedCall) bool {
		earlier := slices.Concat(byStep[c.rank][:c.step]...)
		return !c.isDone && !slices.ContainsFunc(earlier, func(e *placedCall) bool { return !e.isDone })
	}
	for progressed := true; progressed; {
		progressed = false
		for _, m := range meetings {
			if slices.ContainsFunc(m.calls, func(c *placedCall) bool { return !isFirstUnfinished(c) }) {
				continue
			}
			if !result.mayMismatch {
				m.moveData(result.memory)
			}
			for _, c := range m.calls {
				c.isDone = true
			}
			progressed = true
		}
	}
	if slices.ContainsFunc(meetings, func(m *rendezvous) bool { return !m.calls[0].isDone }) {
		result.mayDeadlock = true
	}
	return result
}

// pairCalls puts together the nth collectives of a communicator, and the nth send and recv between two of its ranks.
func pairCalls(p program) (meetings []*rendezvous, byStep [][][]*placedCall) {
	byName := map[string]*rendezvous{}
	for rank, steps := range p {
		byStep = append(byStep, make([][]*placedCall, len(steps)))
		seen := map[string]int{}
		for step := range steps {
			for _, c := range steps[step].calls {
				sequence, role, wanted := fmt.Sprint(c.comm, "collective"), "", len(p)
				switch c.kind {
				case ccl.Send:
					sequence, role, wanted = fmt.Sprint(c.comm, "from", rank, "to", c.peer), "send", 2
				case ccl.Recv:
					sequence, role, wanted = fmt.Sprint(c.comm, "from", c.peer, "to", rank), "recv", 2
				}
				name := fmt.Sprint(sequence, "#", seen[sequence+role])
				seen[sequence+role]++
				if byName[name] == nil {
					byName[name] = &rendezvous{wanted: wanted}
					meetings = append(meetings, byName[name])
				}
				placed := &placedCall{programCall: c, rank: rank, step: step}
				byName[name].calls = append(byName[name].calls, placed)
				byStep[rank][step] = append(byStep[rank][step], placed)
			}
		}
	}
	return meetings, byStep
}

func (m *rendezvous) agrees() bool {
	first := m.calls[0]
	for _, c := range m.calls {
		isTransfer := c.kind == ccl.Send || c.kind == ccl.Recv
		if c.count != first.count || !isTransfer && (c.kind != first.kind || c.root != first.root) {
			return false
		}
	}
	return true
}

// moveData works out each element of each output by itself. The calls of a collective are in the order of their ranks.
func (m *rendezvous) moveData(buffers memory) {
	input := func(c *placedCall) []int32 { return buffers[c.rank][c.input] }
	sum := func(index int) (total int32) {
		for _, c := range m.calls {
			total += input(c)[index]
		}
		return total
	}
	for _, c := range m.calls {
		output, n := buffers[c.rank][c.output], c.count
		for i := range output {
			inFirstBlock, inAnyBlock := i < n, i < n*len(buffers)
			switch {
			case c.kind == ccl.AllReduce && inFirstBlock, c.kind == ccl.Reduce && inFirstBlock && c.rank == c.root:
				output[i] = sum(i)
			case c.kind == ccl.ReduceScatter && inFirstBlock:
				output[i] = sum(c.rank*n + i)
			case c.kind == ccl.Broadcast && inFirstBlock:
				output[i] = input(m.calls[c.root])[i]
			case c.kind == ccl.Scatter && inFirstBlock:
				output[i] = input(m.calls[c.root])[c.rank*n+i]
			case c.kind == ccl.AllGather && inAnyBlock, c.kind == ccl.Gather && inAnyBlock && c.rank == c.root:
				output[i] = input(m.calls[i/n])[i%n]
			case c.kind == ccl.AllToAll && inAnyBlock:
				output[i] = input(m.calls[i/n])[c.rank*n+i%n]
			case c.kind == ccl.Recv && inFirstBlock:
				sender := m.calls[slices.IndexFunc(m.calls, func(other *placedCall) bool { return other.kind == ccl.Send })]
				output[i] = input(sender)[i]
			}
		}
	}
}
