package proc

import (
	"os"
	"os/exec"
	"syscall"
)

// MkdirUntilExit makes a temporary folder whose name has the prefix. It is removed just after this process has ended, however
// that ends, by a shell that waits until then. It is for files that are still read when no code of ours can run any more.
func MkdirUntilExit(prefix string) (string, error) {
	folder, err := os.MkdirTemp("", prefix)
	if err != nil {
		return "", err
	}
	if err := startRemover(folder); err != nil {
		_ = os.Remove(folder)
		return "", err
	}
	return folder, nil
}

// startRemover starts a shell that removes the folder when its input ends, which is when this process does.
func startRemover(folder string) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	cmd := exec.Command("/bin/sh", "-c", `read -r _; exec rm -rf -- "$0"`, folder)
	cmd.Stdin = reader
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of Ctrl-C
	if err := cmd.Start(); err != nil {
		_ = writer.Close()
		return err
	}
	go func() {
		_ = cmd.Wait()
		_ = writer.Close() // until here, this keeps the collector from closing it
	}()
	return nil
}
