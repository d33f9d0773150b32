package kerneltest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// entry is one kernel, ready to run.
type entry struct {
	code []instruction
	// registers gives each name its index. A constant is a register too, whose name is its text.
	registers map[string]int
	// initial is a thread's registers as it starts. Those that it must set itself hold rubbish.
	initial []uint64
	labels  map[string]int
}

// statement is an instruction as it is written.
type statement struct {
	// parts is the opcode, cut at its dots. The last is usually the type.
	parts []string
	// operands are the indices of registers, with those of a vector in a row. An address has two: its base, and its offset.
	operands []int
}

// instruction has one of do and inWarp, or else it branches or returns.
type instruction struct {
	text string
	// It is run if the register guard holds runsOn.
	guard  int
	runsOn uint64
	do     func(*thread)
	// inWarp is run once all lanes have come to it.
	inWarp  func(lanes []*thread)
	label   string
	target  int
	returns bool
}

var (
	entryPattern       = regexp.MustCompile(`(?ms)^\.visible \.entry (\w+)\(.*?^\{\n(.*?)^\}`)
	sharedPattern      = regexp.MustCompile(`(?m)^\.shared .* (\w+)\[(\d+)\];`)
	instructionPattern = regexp.MustCompile(`^(?:@(!?)(%p\d+) )?([a-z][\w.]*)\s*(.*);$`)
	addressPattern     = regexp.MustCompile(`\[([%\w]+)\+?(-?\d*)\]`)
	operandPattern     = regexp.MustCompile(`[-%$\w.]+`)
)

func parseEntry(body, sharedName string) (*entry, error) {
	e := &entry{registers: map[string]int{}, labels: map[string]int{}}
	shared := e.register(sharedName)
	e.initial[shared] = 0 // its address in shared memory
	for line := range strings.Lines(body) {
		if err := e.addLine(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("%s: %w", strings.TrimSpace(line), err)
		}
	}
	for i := range e.code {
		e.code[i].target = e.labels[e.code[i].label]
	}
	return e, nil
}

func (e *entry) addLine(line string) (err error) {
	if label, isLabel := strings.CutSuffix(line, ":"); isLabel {
		e.labels[label] = len(e.code)
		return nil
	}
	if strings.HasPrefix(line, ".reg ") || strings.HasPrefix(line, ".pragma ") {
		return nil
	}
	match := instructionPattern.FindStringSubmatch(line)
	if match == nil {
		return errUnknown
	}
	negation, guard, opcode, operands := match[1], match[2], match[3], match[4]
	next := instruction{text: line, guard: e.register("1"), runsOn: 1}
	if guard != "" {
		next.guard = e.register(guard)
		next.runsOn = truth(negation == "")
	}
	s := statement{parts: strings.Split(opcode, ".")}
	for _, name := range operandPattern.FindAllString(addressPattern.ReplaceAllString(operands, "$1 ${2}.offset"), -1) {
		s.operands = append(s.operands, e.register(name))
	}
	switch s.parts[0] {
	case "bra":
		next.label = operands
	case "ret":
		next.returns = true
	case "bar", "shfl", "vote":
		next.inWarp, err = s.warpOperation()
	case "ld", "st", "atom":
		next.do, err = s.access()
	case "mov":
		next.do = s.move(strings.HasPrefix(operands, "{"))
	default:
		next.do, err = s.arithmetic()
	}
	e.code = append(e.code, next)
	return err
}

// register returns the index of a name, which it adds if need be.
func (e *entry) register(name string) int {
	if name == ".offset" {
		name = "0"
	}
	name = strings.TrimSuffix(name, ".offset")
	if index, isKnown := e.registers[name]; isKnown {
		return index
	}
	value := uint64(0xdeadbeefdeadbeef)
	if constant, err := strconv.ParseInt(name, 10, 64); err == nil {
		value = uint64(constant)
	}
	e.registers[name] = len(e.initial)
	e.initial = append(e.initial, value)
	return e.registers[name]
}

// width returns the bits of the type that is so many parts from the opcode's end.
func (s statement) width(fromEnd int) uint64 {
	bits, err := strconv.ParseUint(s.parts[len(s.parts)-1-fromEnd][1:], 10, 8)
	if err != nil {
		return 1 // a predicate
	}
	return bits
}

func maskOf(width uint64) uint64 { return ^uint64(0) >> (64 - width) }

func truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}
