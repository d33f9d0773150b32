package proc

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// ErrNoExec means that no code may run from a file.
var ErrNoExec = errors.New("its file system is mounted noexec, or a security policy forbids running it")

// CheckLoadable returns an error if the dynamic linker could not map the file's code. It does not judge the file's content.
func CheckLoadable(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	code, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE)
	if errors.Is(err, fs.ErrPermission) {
		err = ErrNoExec
	}
	if err != nil {
		return &fs.PathError{Op: "map", Path: path, Err: err}
	}
	return unix.Munmap(code)
}
