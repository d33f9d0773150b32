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

// maxFileSize is the size in bytes of the largest report.json that is read.
const maxFileSize = 256 << 20

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)

// Read reads a report.json, or the one in a folder, in UTF-8 or with a byte order mark. Fields that it does not know are passed over.
// It fails for a file that is too large, is not JSON, is of another format than [Version], or has no verdict.
func Read(path string) (*Report, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, jsonName)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r, err := decodeFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s is not a report that can be read: %w", path, err)
	}
	return r, nil
}

// decodeFile refuses a file that is known to be too large without reading it. A pipe's size shows only as it is read.
func decodeFile(file *os.File) (*Report, error) {
	if info, err := file.Stat(); err == nil && info.Size() > maxFileSize {
		return nil, errTooLarge
	}
	return decode(file)
}

func decode(source io.Reader) (*Report, error) {
	asUTF8 := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(asUTF8, maxFileSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxFileSize:
		return nil, errTooLarge
	case len(bytes.TrimSpace(data)) == 0:
		return nil, errors.New("it is empty")
	}
	// The version comes first, since a later format may give other fields another type.
	if err := checkVersion(data); err != nil {
		return nil, err
	}
	var r Report
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, explainJSON(err, data)
	}
	if !slices.Contains([]Verdict{Pass, Fail, Partial, Error}, r.Verdict) {
		return nil, fmt.Errorf("its verdict is %.40q, not pass, fail, partial or error", r.Verdict)
	}
	return &r, nil
}

func checkVersion(data []byte) error {
	var head struct {
		Version *int `json:"version"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return explainJSON(err, data)
	}
	switch {
	case head.Version == nil:
		return errors.New(`it has no "version"`)
	case *head.Version > Version:
		return fmt.Errorf("its format is %d, and this allcheck reads format %d: use a later allcheck", *head.Version, Version)
	case *head.Version != Version:
		return fmt.Errorf("there is no format %d", *head.Version)
	}
	return nil
}

// explainJSON puts an error of encoding/json in terms of the file, with no Go type in it.
func explainJSON(err error, data []byte) error {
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
