package kerneltest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/allcheck/allcheck/internal/kernels"
)

const (
	warpSize = 32
	// The addresses of the job and the buffer need all 64 bits.
	jobAddress    = 0x7f00_0000_0000
	bufferAddress = 0x7a00_0000_0000
)

// Interpreter runs PTX as a GPU may: it takes each lane by itself as far as the next instruction for the whole warp.
// A launch fails for an access that is misaligned or out of bounds, and for lanes that do not all come to such an instruction.
// It knows only what the kernels use. It cannot show a race between warps, what the driver makes of the PTX, or its speed.
type Interpreter struct {
	// Traffic is that of the last launch.
	Traffic Traffic

	entries     map[kernels.Kernel]*entry
	sharedBytes int
}

// Traffic is what a launch has asked of a GPU's memory.
type Traffic struct {
	// VectorBytes are those of the buffer that were accessed 16 at a time, and OtherBytes the rest.
	VectorBytes, OtherBytes int
	// Rows counts the runs of vectors that the lanes of a warp have accessed side by side. A full one has 512 bytes.
	Rows    int
	Atomics int
}

// NewInterpreter returns an error for any instruction that it does not know.
func NewInterpreter(ptx string) (*Interpreter, error) {
	shared := sharedPattern.FindStringSubmatch(ptx)
	if shared == nil {
		return nil, errors.New("the PTX declares no shared memory")
	}
	sharedBytes, _ := strconv.Atoi(shared[2]) // it is digits
	in := &Interpreter{entries: map[kernels.Kernel]*entry{}, sharedBytes: sharedBytes}
	for _, match := range entryPattern.FindAllStringSubmatch(ptx, -1) {
		parsed, err := parseEntry(match[2], shared[1])
		if err != nil {
			return nil, err
		}
		in.entries[kernels.Kernel(match[1])] = parsed
	}
	return in, nil
}

// run is one launch under way.
type run struct {
	Launch
	entry   *entry
	traffic *Traffic
	shared  []byte
	// rows has the address at which each of the current warp's rows starts.
	rows map[uint64]bool
	// current is the instruction that is being run.
	current *instruction
}

type thread struct {
	run        *run
	registers  []uint64
	lane, next int
}

// Run is an [Engine].
func (in *Interpreter) Run(l Launch) (err error) {
	in.Traffic = Traffic{}
	r := &run{Launch: l, entry: in.entries[l.Kernel], traffic: &in.Traffic, rows: map[uint64]bool{}, current: &instruction{}}
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%s: %s: %v", l.Kernel, r.current.text, failure)
		}
	}()
	lanes := make([]*thread, warpSize)
	for lane := range lanes {
		lanes[lane] = &thread{run: r, lane: lane}
	}
	for block := range l.Blocks {
		r.shared = bytes.Repeat([]byte{0xdd}, in.sharedBytes)
		for warp := range kernels.BlockThreads / warpSize {
			for _, t := range lanes {
				t.start(block, warp)
			}
			r.runWarp(lanes, warp%2 == 1)
		}
	}
	return nil
}

func (t *thread) start(block, warp int) {
	r := t.run
	t.next = 0
	t.registers = append(t.registers[:0], r.entry.initial...)
	for name, value := range map[string]int{
		"%tid.x": warp*warpSize + t.lane, "%ctaid.x": block, "%nctaid.x": r.Blocks,
		string(r.Kernel) + "_param_0": jobAddress, string(r.Kernel) + "_param_1": bufferAddress,
	} {
		if register, isUsed := r.entry.registers[name]; isUsed {
			t.registers[register] = uint64(value)
		}
	}
}

// runWarp takes the lanes in either order, since the kernels may count on neither.
func (r *run) runWarp(lanes []*thread, isBackwards bool) {
	order := slices.Clone(lanes)
	if isBackwards {
		slices.Reverse(order)
	}
	for {
		for _, t := range order {
			t.runAlone()
		}
		r.current = &r.entry.code[lanes[0].next-1]
		if slices.ContainsFunc(lanes, func(t *thread) bool { return t.next != lanes[0].next }) {
			panic("only some lanes of the warp have come here")
		}
		if r.current.returns {
			break
		}
		r.current.inWarp(lanes)
	}
	r.traffic.Rows += len(r.rows)
	clear(r.rows)
}

// runAlone goes on until it has just passed a return, or an instruction for the whole warp.
func (t *thread) runAlone() {
	for {
		current := &t.run.entry.code[t.next]
		t.run.current = current
		t.next++
		switch {
		case t.registers[current.guard] != current.runsOn:
		case current.do != nil:
			current.do(t)
		case current.label != "":
			t.next = current.target
		default:
			return
		}
	}
}

// memoryAt returns so many bytes of a space, at the sum of two registers. It panics if a GPU could fault.
func (t *thread) memoryAt(space string, operands []int, size int) []byte {
	r, address := t.run, t.registers[operands[0]]+t.registers[operands[1]]
	memory, start := r.Memory, uint64(bufferAddress+r.Start)
	switch {
	case space == "shared":
		memory, start, address = r.shared, 0, uint64(uint32(address))
	case address >= jobAddress:
		memory, start = r.Job, jobAddress
	case size == kernels.BufferAlignment:
		r.traffic.VectorBytes += size
		r.rows[address-uint64(t.lane*size)] = true
	default:
		r.traffic.OtherBytes += size
	}
	if address%uint64(size) != 0 || address < start || address-start+uint64(size) > uint64(len(memory)) {
		panic(fmt.Sprintf("%d bytes at %#x are misaligned, or not among the %d from %#x", size, address, len(memory), start))
	}
	return memory[address-start:][:size]
}
