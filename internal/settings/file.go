package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allcheck/allcheck/internal/input"
	"github.com/allcheck/allcheck/internal/timing"
)

const fileName = "ginkgo.yml"

// fileText is a settings file as it was read. It is zero if none was.
type fileText struct{ path, text string }

// readFile applies the settings file that is named, or else the one that it finds. To have none is no error.
// After an error, s may still be changing, and is of no use.
func (s *Settings) readFile(ctx context.Context, named string) (fileText, error) {
	path, err := findFile(named)
	if err != nil || path == "" {
		return fileText{}, err
	}
	s.File = path
	data, err := input.Read(ctx, path, maxFileSize)
	if err != nil {
		return fileText{}, explainFileError(ctx, path, err)
	}
	file := fileText{path: path, text: tidy(data)}
	_, err = input.Within(ctx, timing.Default().Input.ParseSettings, func(context.Context) (*Settings, error) {
		return s, s.readYAML(path, file.text)
	})
	return file, explainFileError(ctx, path, err)
}

func explainFileError(ctx context.Context, path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the path comes first in the message
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("reading %s: %w", path, context.Cause(ctx))
	case errors.Is(err, ErrInvalid):
		return err
	case errors.Is(err, input.ErrTooLarge):
		return invalid(path, "the file is over the limit of %d MiB", maxFileSize>>20)
	default:
		return invalid(path, "%v", err)
	}
}

func findFile(named string) (string, error) {
	if path := cmp.Or(named, os.Getenv(ConfigVariable)); path != "" {
		return path, nil
	}
	folder, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		path := filepath.Join(folder, fileName)
		if _, err := os.Lstat(path); err == nil {
			return path, nil
		}
		// Passing over it would run with settings that the user did not mean.
		if misnamed := filepath.Join(folder, "ginkgo.yaml"); isFile(misnamed) {
			return "", invalid(misnamed, "the file is read only if it is named %s", fileName)
		}
		parent := filepath.Dir(folder)
		if parent == folder {
			return "", nil
		}
		folder = parent
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

var indentation = regexp.MustCompile(`(?m)^[ \t]+`)

// tidy undoes what editors do to a file: byte order marks, UTF-16, Windows-1252, other line ends, no-break spaces and tabs.
func tidy(data []byte) string {
	var fallback transform.Transformer = transform.Nop
	if !utf8.Valid(data) {
		fallback = charmap.Windows1252.NewDecoder()
	}
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(fallback), data); err == nil {
		data = decoded
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "", "\x1a", "").Replace(string(data))
	return indentation.ReplaceAllStringFunc(text, func(indent string) string { return strings.ReplaceAll(indent, "\t", "    ") })
}
