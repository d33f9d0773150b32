package report

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/allcheck/allcheck/internal/timing"
)

// presenceName is a file in the reports' folder, on which each process that may still add to the checkpoint has a shared lock.
const presenceName = ".allcheck-running"

// Attend keeps [AwaitOthers] waiting until leave is called, or this process ends.
func Attend(dir string) (leave func(), err error) {
	file, err := os.OpenFile(filepath.Join(dir, presenceName), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_SH) // a file system may have no locks
	return func() { file.Close() }, nil
}

// AwaitOthers returns once no process attends the folder, or the context has ended. All must have begun to attend by now.
func AwaitOthers(ctx context.Context, dir string) {
	path := filepath.Join(dir, presenceName)
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return // none has attended
	}
	defer file.Close()
	defer os.Remove(path)
	for !tryLock(int(file.Fd())) && ctx.Err() == nil {
		time.Sleep(timing.Default().Report.LockPoll)
	}
}
