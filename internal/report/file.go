package report

import (
	"os"
	"path/filepath"
)

// FileOf returns the path of the report.json that a path stands for, which is the one in it if it is a folder.
func FileOf(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, jsonName)
	}
	return path
}

// WriteFile is [Write] for the JSON alone, under any name.
func WriteFile(path string, r *Report) error {
	f := folderAt(filepath.Dir(path))
	return f.whileLocked(func() error { return f.render(filepath.Base(path), r.published().json) })
}
