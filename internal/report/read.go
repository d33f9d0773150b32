package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFile = 256 << 20

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxFile>>20)

// Read reads a report.json, or the one in a folder. Fields that it does not know are passed over.
func Read(path string) (*Report, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, jsonName)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var r *Report
	if info, statErr := file.Stat(); statErr == nil && info.Size() > maxFile {
		err = errTooLarge
	} else {
		r, err = decode(file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a report that can be read: %w", path, err)
	}
	return r, nil
}

func decode(source io.Reader) (*Report, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxFile+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxFile:
		return nil, errTooLarge
	case len(bytes.TrimSpace(data)) == 0:
		return nil, errors.New("it is empty")
	}
	// The version comes first, since a later format may give other fields another type.
	var head struct{ Version *int }
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, explain(err, data)
	}
	switch {
	case head.Version == nil:
		return nil, errors.New(`it has no "version"`)
	case *head.Version > Version:
		return nil, fmt.Errorf("its format is %d, and this allcheck reads format %d: use a later allcheck", *head.Version, Version)
	case *head.Version != Version:
		return nil, fmt.Errorf("there is no format %d", *head.Version)
	}
	var r Report
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, explain(err, data)
	}
	if !slices.Contains([]Verdict{Pass, Fail, Partial, Error}, r.Verdict) {
		return nil, fmt.Errorf("its verdict is %.40q, not pass, fail, partial or error", r.Verdict)
	}
	return &r, nil
}

func explain(err error, data []byte) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n"))
		return fmt.Errorf("it is not JSON: line %d: %w", line, err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return fmt.Errorf("it holds a JSON %s, not an object", mismatch.Value)
		}
		return fmt.Errorf("%s cannot be a JSON %.40s", mismatch.Field, mismatch.Value)
	}
	return err
}
