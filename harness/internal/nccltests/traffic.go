package nccltests

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/allcheck/allcheck/internal/input"
)

// maxMatrixSize is enough for a matrix of 1,024 ranks, which every rank is sent.
const maxMatrixSize = 16 << 20

// Traffic says how much each rank of an alltoallv sends to each.
type Traffic struct {
	// Spread goes from 0, for equal blocks, to 1, for blocks that grow with the distance between the ranks.
	Spread float64
	// Matrix, unless it is nil, has the bytes instead, by sender and then by receiver.
	Matrix [][]int
	// RowsInFile may be more than the matrix has kept.
	RowsInFile int
}

// between returns the bytes from one of so many ranks to another, where each sends about that total.
func (t Traffic) between(from, to, ranks, total int) int {
	switch {
	case t.Matrix != nil:
		return t.Matrix[from][to]
	case ranks == 1:
		return roundDown(total)
	}
	distance := (to - from + ranks) % ranks
	even := float64(total) / float64(ranks)
	byDistance := float64(distance) * float64(total) / float64(ranks*(ranks-1)/2)
	return roundDown(int(float64((1-t.Spread)*even) + float64(t.Spread*byDistance))) // the conversions keep the products from being fused
}

// ReadTraffic returns that of the command, for groups of up to so many ranks. Its error is a [*Refusal].
func (c *Command) ReadTraffic(ctx context.Context, ranks int) (Traffic, error) {
	if c.MatrixFile == "" {
		return Traffic{Spread: c.Spread}, nil
	}
	traffic, err := c.readMatrix(ctx, ranks)
	if err != nil {
		return Traffic{}, &Refusal{Status: StatusInternal, Message: fmt.Sprintf("NCCL_TESTS_ALLTOALLV_MATRIX_FILE=%s: %v", c.MatrixFile, err)}
	}
	return traffic, nil
}

// readMatrix returns the corner of the file's matrix that so many ranks use.
func (c *Command) readMatrix(ctx context.Context, ranks int) (Traffic, error) {
	text, err := input.Read(ctx, c.MatrixFile, maxMatrixSize)
	if err != nil {
		return Traffic{}, err
	}
	matrix, err := parseMatrix(string(text), c.MatrixScale)
	if err != nil {
		return Traffic{}, err
	}
	if ranks > len(matrix) {
		return Traffic{}, fmt.Errorf("it has %d rows, and there are %d ranks", len(matrix), ranks)
	}
	traffic := Traffic{RowsInFile: len(matrix)}
	for _, row := range matrix[:ranks] {
		traffic.Matrix = append(traffic.Matrix, row[:ranks])
	}
	if c.MinBytes != c.MaxBytes {
		return Traffic{}, fmt.Errorf("it gives the sizes, so -b and -e must be equal, not %d and %d", c.MinBytes, c.MaxBytes)
	}
	needed := Case{Program: AllToAllV, Traffic: traffic}.ShapeOn(ranks).Bytes()
	if needed > c.MaxBytes {
		return Traffic{}, fmt.Errorf("a rank sends or receives %d bytes, so -e must be at least that, not %d", needed, c.MaxBytes)
	}
	return traffic, nil
}

func parseMatrix(text string, scale float64) ([][]int, error) {
	var matrix [][]int
	lineNumber := 0
	for line := range strings.Lines(text) {
		lineNumber++
		var row []int
		for field := range strings.FieldsSeq(line) {
			bytes, err := strconv.ParseFloat(field, 64)
			if err != nil || bytes < 0 || math.IsNaN(bytes*scale) || bytes*scale > maxBytes {
				return nil, fmt.Errorf("line %d: want a number of bytes from 0 to 1024G once it is scaled, not %.40q", lineNumber, field)
			}
			row = append(row, roundDown(int(bytes*scale)))
		}
		if row == nil {
			continue
		}
		if matrix != nil && len(row) != len(matrix[0]) {
			return nil, fmt.Errorf("line %d has %d numbers, and the first has %d", lineNumber, len(row), len(matrix[0]))
		}
		matrix = append(matrix, row)
	}
	if matrix != nil && len(matrix) != len(matrix[0]) {
		return nil, fmt.Errorf("it must be square, and has %d rows of %d", len(matrix), len(matrix[0]))
	}
	return matrix, nil
}
