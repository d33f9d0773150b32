package report

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// Limits on a report.json that is read. Two bytes of it can make an entry that takes hundreds, so its size alone does not bound the memory.
// They leave room for every pair of 1,024 ranks.
const (
	maxFileSize = 256 << 20
	// maxEntries is for the entries of all lists together, and maxFields for the fields of all objects.
	maxEntries = 1_500_000
	maxFields  = 12_000_000
	// Beyond freeEntries, a file may have one entry for each bytesPerEntry of its size. Real entries are longer.
	freeEntries, bytesPerEntry = 100_000, 64
	// maxMendedSize is for a file that is not valid UTF-8, each of whose bad bytes is decoded as three.
	maxMendedSize = 16 << 20
)

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)

// checkSize refuses valid JSON that would take too much memory once it is decoded.
func checkSize(data []byte) error {
	entries, fields := countValues(data)
	allowed := min(freeEntries+len(data)/bytesPerEntry, maxEntries)
	switch {
	case entries > allowed:
		return fmt.Errorf("its lists have %d entries, which is over the limit of %d for a file of its size", entries, allowed)
	case fields > maxFields:
		return fmt.Errorf("it has %d fields, which is over the limit of %d", fields, maxFields)
	case len(data) > maxMendedSize && !utf8.Valid(data):
		return errors.New("it is not in UTF-8")
	}
	return nil
}

// countValues counts the entries of the lists in valid JSON, and the fields of its objects. An empty list counts as one entry.
func countValues(data []byte) (entries, fields int) {
	var open []byte
	inString := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case inString:
		case c == '[':
			open = append(open, c)
			entries++
		case c == '{':
			open = append(open, c)
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		case c == ':':
			fields++
		case c == ',' && open[len(open)-1] == '[':
			entries++
		}
	}
	return entries, fields
}
