package settings

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	fileName    = "ginkgo.yml"
	maxFileSize = 1 << 20
)

// readFile finds the settings file and applies it. To have none is no error.
func (s *Settings) readFile() error {
	path, err := findFile()
	if err != nil || path == "" {
		return err
	}
	s.File = path
	data, err := readLimited(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the path comes first in the message
	}
	if err != nil {
		return invalid(path, "%v", err)
	}
	return s.readYAML(path, tidy(data))
}

func findFile() (string, error) {
	if path := os.Getenv(configVariable); path != "" {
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

// readLimited returns the contents of a regular file of up to maxFileSize bytes, or of /dev/null.
func readLimited(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() && path != os.DevNull { // opening a named pipe would wait for a writer
		return nil, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("the file is over the limit of %d MiB", maxFileSize>>20)
	}
	return data, err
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
