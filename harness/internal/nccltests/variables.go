package nccltests

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Variables are what nccl-tests reads from its environment.
type Variables struct {
	Split Split
	// MinBandwidth is NCCL_TESTS_MIN_BW, in GB/s, or nil.
	MinBandwidth *float64

	// The rest are alltoallv's, and are named after their variables.
	Spread, MatrixScale float64
	MatrixFile          string
	PrintsSummary       bool
}

// Split divides the tasks into groups that make the calls side by side. The zero Split makes one group.
type Split struct {
	// Operator is one of & | % and /, and applies to the task's number and the operand.
	Operator string
	Operand  int
}

// ColorOf returns what the tasks of one group have in common.
func (s Split) ColorOf(task int) int {
	switch s.Operator {
	case "&":
		return task & s.Operand
	case "|":
		return task | s.Operand
	case "%":
		return task % s.Operand
	case "/":
		return task / s.Operand
	default:
		return 0
	}
}

// PlaceOf returns a rank's number in its group, and the size of that, in a job of so many ranks with so many to a task.
func (s Split) PlaceOf(rank, ranks, perTask int) (place, size int) {
	color := s.ColorOf(rank / perTask)
	for other := range ranks {
		if s.ColorOf(other/perTask) != color {
			continue
		}
		size++
		if other < rank {
			place++
		}
	}
	return place, size
}

func (p *parser) readVariables(getenv func(string) string) (err error) {
	p.Split, err = readSplit(getenv)
	if err != nil {
		return err
	}
	if _, _, err := FirstDevice(getenv); err != nil {
		return err
	}
	least, err := readNumber(getenv, "NCCL_TESTS_MIN_BW", -1)
	if err != nil {
		return err
	}
	if least != -1 {
		p.MinBandwidth = &least
	}
	if p.Program != AllToAllV {
		return nil
	}
	spread, spreadErr := readNumber(getenv, "NCCL_TESTS_ALLTOALLV_SPREAD", 1)
	scale, scaleErr := readNumber(getenv, "NCCL_TESTS_ALLTOALLV_MATRIX_SCALE", 1)
	summary, summaryErr := readNumber(getenv, "NCCL_TESTS_ALLTOALLV_PRINT_SUMMARY", 0)
	p.Spread = min(max(spread, 0), 1)
	p.MatrixScale = max(scale, 0)
	p.PrintsSummary = summary != 0
	p.MatrixFile = getenv("NCCL_TESTS_ALLTOALLV_MATRIX_FILE")
	return cmp.Or(spreadErr, scaleErr, summaryErr)
}

func readNumber(getenv func(string) string, name string, usual float64) (float64, error) {
	text := strings.TrimSpace(getenv(name))
	if text == "" {
		return usual, nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, badUsage("%s wants a number, not %q", name, text)
	}
	return number, nil
}

// FirstDevice returns NCCL_TESTS_DEVICE, the ordinal of a task's first GPU, which may differ by task. Its error is a [*Refusal].
func FirstDevice(getenv func(string) string) (ordinal int, isGiven bool, err error) {
	const name = "NCCL_TESTS_DEVICE"
	text := strings.TrimSpace(getenv(name))
	if text == "" || text == "-1" {
		return 0, false, nil
	}
	ordinal, err = strconv.Atoi(text)
	if err != nil || ordinal < 0 || ordinal >= maxRanksPerTask {
		return 0, false, badUsage("%s wants the number of a GPU, not %q", name, text)
	}
	return ordinal, true, nil
}

var (
	splitSyntax = regexp.MustCompile(`^(AND|OR|MOD|DIV|[&|%/])\s*(\w+)$`)
	operators   = strings.NewReplacer("AND", "&", "OR", "|", "MOD", "%", "DIV", "/")
)

// readSplit lets the mask win, as nccl-tests does. That is in hexadecimal, with or without 0x.
func readSplit(getenv func(string) string) (Split, error) {
	const bits = 32
	if text := strings.TrimSpace(getenv("NCCL_TESTS_SPLIT_MASK")); text != "" {
		mask, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, bits)
		if err != nil {
			return Split{}, badUsage("NCCL_TESTS_SPLIT_MASK wants a hexadecimal number such as 0x7, not %q", text)
		}
		return Split{Operator: "&", Operand: int(mask)}, nil
	}
	text := strings.TrimSpace(getenv("NCCL_TESTS_SPLIT"))
	if text == "" {
		return Split{}, nil
	}
	malformed := badUsage(`NCCL_TESTS_SPLIT wants AND, OR, MOD or DIV and a number, as in "MOD 8", not %q`, text)
	parts := splitSyntax.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return Split{}, malformed
	}
	operand, err := strconv.ParseUint(parts[2], 0, bits)
	if err != nil {
		return Split{}, malformed
	}
	split := Split{Operator: operators.Replace(parts[1]), Operand: int(operand)}
	if operand == 0 && (split.Operator == "%" || split.Operator == "/") {
		return Split{}, badUsage("NCCL_TESTS_SPLIT=%q divides by 0", text)
	}
	return split, nil
}
