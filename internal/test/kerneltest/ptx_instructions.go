package kerneltest

import (
	"errors"
	"math/bits"
	"slices"
	"strings"
)

// errUnknown is for what the kernels did not use when this was written. Add it from NVIDIA's PTX ISA.
var errUnknown = errors.New("the interpreter does not know this instruction")

// operations has those on operands of one width, by their opcodes less the type. The result is cut to that width.
var operations = map[string]func(a, b, c uint64) uint64{
	"add":            func(a, b, _ uint64) uint64 { return a + b },
	"sub":            func(a, b, _ uint64) uint64 { return a - b },
	"neg":            func(a, _, _ uint64) uint64 { return -a },
	"mul.lo":         func(a, b, _ uint64) uint64 { return a * b },
	"mad.lo":         func(a, b, c uint64) uint64 { return a*b + c },
	"and":            func(a, b, _ uint64) uint64 { return a & b },
	"or":             func(a, b, _ uint64) uint64 { return a | b },
	"xor":            func(a, b, _ uint64) uint64 { return a ^ b },
	"not":            func(a, _, _ uint64) uint64 { return ^a },
	"popc":           func(a, _, _ uint64) uint64 { return uint64(bits.OnesCount64(a)) },
	"shl":            func(a, b, _ uint64) uint64 { return a << uint32(b) },
	"shf.r.wrap":     func(a, b, c uint64) uint64 { return (b<<32 | a) >> (c & 31) },
	"selp":           func(a, b, c uint64) uint64 { return [2]uint64{b, a}[c] },
	"setp.eq":        func(a, b, _ uint64) uint64 { return truth(a == b) },
	"setp.ne":        func(a, b, _ uint64) uint64 { return truth(a != b) },
	"cvta.to.global": func(a, _, _ uint64) uint64 { return a },
}

// unsignedOperations are like those, but would be others for a signed type.
var unsignedOperations = map[string]func(a, b, c uint64) uint64{
	"div":     func(a, b, _ uint64) uint64 { return a / b },
	"min":     func(a, b, _ uint64) uint64 { return min(a, b) },
	"max":     func(a, b, _ uint64) uint64 { return max(a, b) },
	"shr":     func(a, b, _ uint64) uint64 { return a >> uint32(b) },
	"setp.lt": func(a, b, _ uint64) uint64 { return truth(a < b) },
	"setp.le": func(a, b, _ uint64) uint64 { return truth(a <= b) },
	"setp.gt": func(a, b, _ uint64) uint64 { return truth(a > b) },
	"setp.ge": func(a, b, _ uint64) uint64 { return truth(a >= b) },
}

func (s statement) arithmetic() (func(*thread), error) {
	last := len(s.parts) - 1
	name, isUnsigned := strings.Join(s.parts[:last], "."), s.parts[last][0] == 'u'
	operandMask := maskOf(s.width(0))
	resultMask, operation := operandMask, operations[name]
	switch {
	case name == "bfi":
		return s.insertField(), nil
	case operation != nil, !isUnsigned:
	case name == "mul.wide":
		resultMask, operation = maskOf(2*s.width(0)), operations["mul.lo"]
	case strings.HasPrefix(name, "cvt.u"):
		resultMask, operation = maskOf(s.width(1)), func(a, _, _ uint64) uint64 { return a }
	default:
		operation = unsignedOperations[name]
	}
	if operation == nil {
		return nil, errUnknown
	}
	o := slices.Concat(s.operands, []int{0, 0})
	to, a, b, c := o[0], o[1], o[2], o[3]
	return func(t *thread) {
		r := t.registers
		r[to] = operation(r[a]&operandMask, r[b]&operandMask, r[c]&operandMask) & resultMask
	}, nil
}

// insertField is bfi, which puts the low bits of one operand into another.
func (s statement) insertField() func(*thread) {
	to, field, into, position, length := s.operands[0], s.operands[1], s.operands[2], s.operands[3], s.operands[4]
	return func(t *thread) {
		r := t.registers
		mask := maskOf(r[length]) << r[position]
		r[to] = r[into]&^mask | r[field]<<r[position]&mask
	}
}

// move is mov, which may also join two halves of 64 bits, or split them.
func (s statement) move(splits bool) func(*thread) {
	o, mask := s.operands, maskOf(s.width(0))
	switch {
	case len(o) == 2:
		return func(t *thread) { t.registers[o[0]] = t.registers[o[1]] & mask }
	case splits:
		return func(t *thread) {
			t.registers[o[0]], t.registers[o[1]] = t.registers[o[2]]&maskOf(32), t.registers[o[2]]>>32
		}
	default:
		return func(t *thread) { t.registers[o[0]] = t.registers[o[1]]&maskOf(32) | t.registers[o[2]]<<32 }
	}
}

// access is ld, st and atom.
func (s statement) access() (func(*thread), error) {
	o, size := s.operands, int(s.width(0)/8)
	kind, space := s.parts[0], s.parts[1]
	switch {
	case s.parts[len(s.parts)-1][0] != 'u':
		return nil, errUnknown
	case space == "param":
		return func(t *thread) { t.registers[o[0]] = t.registers[o[1]] }, nil
	case space != "global" && space != "shared":
		return nil, errUnknown
	case kind == "ld":
		values, address := o[:len(o)-2], o[len(o)-2:]
		return func(t *thread) {
			memory := t.memoryAt(space, address, size*len(values))
			for i, value := range values {
				t.registers[value] = load(memory[i*size:][:size])
			}
		}, nil
	case kind == "st":
		address, values := o[:2], o[2:]
		return func(t *thread) {
			memory := t.memoryAt(space, address, size*len(values))
			for i, value := range values {
				store(memory[i*size:][:size], t.registers[value])
			}
		}, nil
	default:
		return s.atomic()
	}
}

func (s statement) atomic() (func(*thread), error) {
	o, space, size := s.operands, s.parts[1], int(s.width(0)/8)
	operation := map[string]func(a, b, c uint64) uint64{"add": operations["add"], "min": unsignedOperations["min"]}[s.parts[2]]
	if operation == nil {
		return nil, errUnknown
	}
	return func(t *thread) {
		t.run.traffic.Atomics++
		memory := t.memoryAt(space, o[1:3], size)
		old := load(memory)
		store(memory, operation(old, t.registers[o[3]], 0))
		t.registers[o[0]] = old
	}, nil
}

// warpOperation is an instruction for all 32 lanes. Its last operand must name them all.
func (s statement) warpOperation() (func([]*thread), error) {
	o := s.operands
	var operation func([]*thread)
	switch strings.Join(s.parts, ".") {
	case "bar.warp.sync":
		operation = func([]*thread) {}
	case "vote.sync.any.pred":
		operation = func(lanes []*thread) {
			holds := slices.ContainsFunc(lanes, func(t *thread) bool { return t.registers[o[1]] == 1 })
			for _, t := range lanes {
				t.registers[o[0]] = truth(holds)
			}
		}
	case "shfl.sync.bfly.b32":
		operation = func(lanes []*thread) {
			var values [warpSize]uint64
			for lane, t := range lanes {
				values[lane] = t.registers[o[2]]
			}
			for lane, t := range lanes {
				t.registers[o[0]], t.registers[o[1]] = values[lane^int(t.registers[o[3]])], 1
			}
		}
	default:
		return nil, errUnknown
	}
	return func(lanes []*thread) {
		if uint32(lanes[0].registers[o[len(o)-1]]) != 1<<warpSize-1 {
			panic("it leaves out some lanes")
		}
		operation(lanes)
	}, nil
}

func load(memory []byte) (value uint64) {
	for i, b := range memory {
		value |= uint64(b) << (8 * i)
	}
	return value
}

func store(memory []byte, value uint64) {
	for i := range memory {
		memory[i] = byte(value >> (8 * i))
	}
}
