package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/allcheck/allcheck/internal/timing"
)

const (
	jsonName  = "report.json"
	junitName = "junit.xml"
	htmlName  = "report.html"
	// draftName is where a file is written before it is renamed. One name serves for all, since the folder's lock
	// is held. So the next run clears away the draft of one that was killed.
	draftName = ".allcheck-draft"
)

// CheckFolder makes the folder if it must, and returns an error unless the three files can be written there.
func CheckFolder(dir string) error {
	f := folderAt(dir)
	return f.whileLocked(func() error {
		for _, name := range []string{jsonName, junitName, htmlName} {
			if info, err := os.Lstat(f.path(name)); err == nil && info.IsDir() {
				return fmt.Errorf("%s is a folder", name)
			}
		}
		if err := f.writeDraft([]byte("\n")); err != nil {
			return err
		}
		return os.Remove(f.path(draftName))
	})
}

// Write writes report.json, junit.xml and report.html, each of them atomically, and with ALLCHECK_TOKEN redacted.
// It makes the folder if it must, and does not change r.
func Write(dir string, r *Report) error { return folderAt(dir).write(r) }

// WritePages is [Write] for a folder whose report.json must stay.
func WritePages(dir string, r *Report) error {
	f := folderAt(dir)
	return f.whileLocked(func() error { return f.renderPages(r.published()) })
}

// Remove removes an earlier run's three files, as far as it can. It is for a folder that can take no new ones, as on a full disk.
func Remove(dir string) {
	for _, name := range []string{jsonName, junitName, htmlName} {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			_ = os.Remove(filepath.Join(dir, name)) // the run says already that the folder cannot be written
		}
	}
}

// published returns a copy of r as it is to appear in the files.
func (r *Report) published() *Report {
	r = scrubbed(r)
	r.Version = Version
	if len(r.Suspects) > 0 {
		r.Unblamed = ""
	}
	return r
}

// json returns the content of report.json. It judges the hosts afresh, so that their results cannot lag behind the evidence.
func (r *Report) json() ([]byte, error) {
	data, err := json.MarshalIndent(r.withHosts(), "", "  ")
	return append(data, '\n'), err
}

// folder is a report folder. Only write and whileLocked may be called without its lock.
type folder struct {
	dir    string
	timing timing.Report
}

func folderAt(dir string) folder { return folder{dir: dir, timing: timing.Default().Report} }

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) write(r *Report) error {
	r = r.published()
	return f.whileLocked(func() error {
		pagesErr := f.renderPages(r)
		// report.json is last, so that whoever waits for its verdict finds the others.
		jsonErr := f.render(jsonName, r.json)
		return errors.Join(pagesErr, jsonErr)
	})
}

// renderPages writes junit.xml and report.html.
func (f folder) renderPages(r *Report) error {
	junitErr := f.render(junitName, r.junit)
	htmlErr := f.render(htmlName, r.html)
	return errors.Join(junitErr, htmlErr)
}

// read returns the folder's report.json, if that is a regular file. Anything else would only hold the writer up.
func (f folder) read() (*Report, error) {
	info, err := os.Stat(f.path(jsonName))
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return Read(f.path(jsonName))
}

// whileLocked makes the folder if it must, and runs do while no other writer can. Any error names the folder.
func (f folder) whileLocked(do func() error) error {
	unlock, err := f.lock()
	if err == nil {
		defer unlock()
		err = do()
	}
	if err != nil {
		return fmt.Errorf("cannot write reports in %s: %w", f.dir, err)
	}
	return nil
}

// lock locks the folder itself, which leaves no lock file behind.
func (f folder) lock() (unlock func(), err error) {
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return nil, withoutPath(err)
	}
	file, err := os.Open(f.dir)
	if err != nil {
		return nil, withoutPath(err)
	}
	descriptor := int(file.Fd())
	deadline := time.Now().Add(f.timing.LockTimeout)
	for !tryLock(descriptor) {
		if time.Now().After(deadline) {
			file.Close()
			return nil, fmt.Errorf("another process has kept it locked for %v", f.timing.LockTimeout)
		}
		time.Sleep(f.timing.LockPoll)
	}
	return func() {
		// Closing unlocks too, but not while a child that is being started shares the file.
		_ = syscall.Flock(descriptor, syscall.LOCK_UN)
		file.Close()
	}, nil
}

// tryLock returns false if another writer has the lock. Any other error is from
// a file system that has no locks, where a run in one process is still safe.
func tryLock(descriptor int) bool {
	err := syscall.Flock(descriptor, syscall.LOCK_EX|syscall.LOCK_NB)
	return !errors.Is(err, syscall.EWOULDBLOCK)
}

// render gives the named file what content returns.
func (f folder) render(name string, content func() ([]byte, error)) error {
	data, err := content()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return f.replace(name, data)
}

// holds reports whether the named file has exactly this content, which is never so of none.
func (f folder) holds(name string, content []byte) bool {
	info, err := os.Stat(f.path(name))
	if err != nil || len(content) == 0 || info.Size() != int64(len(content)) {
		return false
	}
	found, err := os.ReadFile(f.path(name))
	return err == nil && bytes.Equal(found, content)
}

// replace gives the named file new content. A reader sees the old or the new, never a part.
func (f folder) replace(name string, data []byte) error {
	if err := f.writeDraft(data); err != nil {
		return err
	}
	if err := os.Rename(f.path(draftName), f.path(name)); err != nil {
		return errors.Join(err, f.remove(draftName))
	}
	return nil
}

// writeDraft writes the draft through to the disk. If it fails, it leaves no draft.
func (f folder) writeDraft(data []byte) error {
	_ = f.remove(draftName) // if it stays, creating it says why
	file, err := os.OpenFile(f.path(draftName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return withoutPath(err)
	}
	_, writeErr := file.Write(data)
	syncErr := file.Sync()
	closeErr := file.Close()
	if err := errors.Join(writeErr, syncErr, closeErr); err != nil {
		return errors.Join(err, f.remove(draftName))
	}
	return nil
}

// remove removes the named file, if it is there.
func (f folder) remove(name string) error {
	if err := os.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// withoutPath returns the cause of a file's error, for a message that already names the place.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
