package report

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allcheck/allcheck/internal/input"
	"github.com/allcheck/allcheck/internal/timing"
)

// Read reads a report.json, or the one in a folder, in UTF-8 or with a byte order mark. Fields that it does not know are passed over.
// The file may be a pipe. It fails for one that is too large or too slow, is not JSON, is of another format than [Version], or has no verdict.
func Read(path string) (*Report, error) { return ReadContext(context.Background(), path) }

// ReadContext is [Read], but gives up when ctx ends. Its error then wraps the cause.
func ReadContext(ctx context.Context, path string) (*Report, error) {
	path = FileOf(path)
	r, err := readFile(ctx, path)
	_, namesPath := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return r, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("reading %s: %w", path, context.Cause(ctx))
	case namesPath:
		return nil, err
	default:
		return nil, fmt.Errorf("%s is not a report that can be read: %w", path, err)
	}
}

func readFile(ctx context.Context, path string) (*Report, error) {
	data, err := input.Read(ctx, path, maxFileSize)
	if errors.Is(err, input.ErrTooLarge) {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, err
	}
	return input.Within(ctx, timing.Default().Input.ParseReport, func(context.Context) (*Report, error) { return decode(data) })
}

// asUTF8 undoes a byte order mark. It copies nothing if the file starts as JSON does, with a character of ASCII.
func asUTF8(data []byte) ([]byte, error) {
	if len(data) == 0 || data[0] < utf8.RuneSelf {
		return data, nil
	}
	decoded := transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop))
	return io.ReadAll(io.LimitReader(decoded, maxFileSize+1))
}

func decode(data []byte) (*Report, error) {
	data, err := asUTF8(data)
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
	if err := checkSize(data); err != nil {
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
		return explainSyntax(syntax, data)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return fmt.Errorf("it holds a JSON %s, not an object", mismatch.Value)
		}
		return fmt.Errorf("%.200s cannot be a JSON %.40s", mismatch.Field, mismatch.Value)
	}
	return errors.New(input.Shorten(err.Error()))
}

// explainSyntax tells a report that has lost its end, and one that has gained bytes after it, from a file that never was one.
func explainSyntax(err *json.SyntaxError, data []byte) error {
	read := min(int(err.Offset), len(data))
	line := 1 + bytes.Count(data[:read], []byte("\n"))
	if accepted := max(read-1, 0); json.Valid(data[:accepted]) {
		return fmt.Errorf("it is not JSON: line %d: something follows its end, at byte %d of %d", line, read, len(data))
	}
	if read == len(data) && bytes.Contains(data, []byte(`"version"`)) {
		return fmt.Errorf("it is cut short at line %d, after %d bytes", line, len(data))
	}
	return fmt.Errorf("it is not JSON: line %d: %w", line, err)
}
