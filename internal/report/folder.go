package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	jsonName  = "report.json"
	junitName = "junit.xml"
	htmlName  = "report.html"
	// draftName is the same for all files, since the folder's lock is held. So the next run clears away a killed one's.
	draftName = ".allcheck-draft"

	lockPatience = 20 * time.Second
)

// CheckFolder makes the folder if it must, and returns an error unless the three files can be written there.
func CheckFolder(dir string) error {
	return inFolder(dir, func() error {
		for _, name := range []string{jsonName, junitName, htmlName} {
			if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && info.IsDir() {
				return fmt.Errorf("%s is a folder", name)
			}
		}
		draft, err := writeDraft(dir, []byte("\n"))
		if err != nil {
			return err
		}
		return os.Remove(draft)
	})
}

// Write writes report.json, junit.xml and report.html, each of them atomically, and with ALLCHECK_TOKEN redacted.
func Write(dir string, r *Report) error {
	r = r.published()
	return inFolder(dir, func() error {
		// report.json is last, so that whoever waits for its verdict finds the others.
		return errors.Join(replace(dir, junitName, r.junit), replace(dir, htmlName, r.html), replace(dir, jsonName, r.json))
	})
}

func (r *Report) published() *Report {
	r = scrubbed(r)
	r.Version = Version
	if len(r.Suspects) > 0 {
		r.Unblamed = ""
	}
	return r
}

func (r *Report) json() ([]byte, error) {
	data, err := json.MarshalIndent(r, "", "  ")
	return append(data, '\n'), err
}

// inFolder holds a lock on the folder itself, which leaves no lock file behind.
func inFolder(dir string, do func() error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot write reports in %s: %w", dir, err)
		}
	}()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	// Any other error is from a file system that has no locks, where a run in one process is still safe.
	for start := time.Now(); errors.Is(syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK); {
		if time.Since(start) > lockPatience {
			return fmt.Errorf("another process has kept it locked for %v", lockPatience)
		}
		time.Sleep(5 * time.Millisecond)
	}
	defer syscall.Flock(int(folder.Fd()), syscall.LOCK_UN) //nolint:errcheck // closing unlocks too, but not while a child that is being started shares the file
	return do()
}

func replace(dir, name string, render func() ([]byte, error)) error {
	data, err := render()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	draft, err := writeDraft(dir, data)
	if err != nil {
		return err
	}
	if err := os.Rename(draft, filepath.Join(dir, name)); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return nil
}

func writeDraft(dir string, data []byte) (path string, err error) {
	path = filepath.Join(dir, draftName)
	_ = os.Remove(path) // if it stays, creating it says why
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", errors.Unwrap(err) // the draft's name would mean nothing to the user
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}

func remove(dir, name string) error {
	if err := os.Remove(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
