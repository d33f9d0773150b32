package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/ranklist"
)

// formatNumber gives three digits or more, and never an exponent for a figure of ordinary size.
func formatNumber(x float64) string {
	if x >= 100 && x < 1e12 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

// formatSize gives a size in the largest binary unit that it fills, as in "64 KiB".
func formatSize(bytes int64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	size := float64(bytes)
	unit := 0
	for size >= 1024 && unit < len(units)-1 {
		size /= 1024
		unit++
	}
	return formatNumber(size) + " " + units[unit]
}

// worldName gives "nccl, 8 ranks".
func worldName(backend string, ranks int) string {
	if backend == "" {
		return "no backend"
	}
	return backend + ", " + ranklist.Count(ranks)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}

func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
