// Package input reads the files that a user names, in bounded time and memory, whatever they turn out to be.
package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/timing"
)

// ErrTooLarge is the error for a file that holds more than its limit.
var ErrTooLarge = errors.New("the file is too large")

// Read returns all that a regular file, a pipe or a device holds. It opens the file once.
//
// It fails with [ErrTooLarge] beyond maxSize bytes, and after the times in [timing.Input], which leave out any that this process
// is stopped for. When ctx ends it returns the cause at once, even if the file system hangs. Only an error of opening
// the file names it, as an [*fs.PathError].
func Read(ctx context.Context, path string, maxSize int) ([]byte, error) {
	return read(ctx, path, maxSize, timing.Default().Input)
}

func read(ctx context.Context, path string, maxSize int, times timing.Input) ([]byte, error) {
	return Within(ctx, times.Read, func(ctx context.Context) ([]byte, error) {
		// Without O_NONBLOCK, opening a named pipe would wait for a writer.
		file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		info, err := file.Stat()
		switch {
		case err != nil:
			return nil, err
		case info.IsDir():
			return nil, errors.New("it is a folder, not a file")
		case info.Size() > int64(maxSize):
			return nil, ErrTooLarge
		}
		from := source{descriptor: int(file.Fd()), isPipe: info.Mode()&fs.ModeNamedPipe != 0, timing: times}
		return from.readAll(ctx, int(info.Size()), maxSize)
	})
}

// Within returns what work does, unless ctx ends first or this process has been awake for the limit.
// It then returns the cause of ctx or an error that gives the limit, and leaves work to end by itself.
func Within[T any](ctx context.Context, limit time.Duration, work func(context.Context) (T, error)) (T, error) {
	ctx, cancel := awake.WithTimeout(ctx, limit, fmt.Errorf("reading it took over %s", limit))
	defer cancel()
	var none, result T
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	failure := make(chan error, 1)
	go func() {
		var err error
		result, err = work(ctx)
		failure <- err
	}()
	select {
	case err := <-failure:
		return result, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// Shorten cuts the middle out of a message that quotes too much of a file.
func Shorten(message string) string {
	const head, tail = 1500, 300
	if len(message) <= head+tail {
		return message
	}
	cut := fmt.Sprintf("%s ... (%d bytes left out) ... %s", message[:head], len(message)-head-tail, message[len(message)-tail:])
	return strings.ToValidUTF8(cut, "")
}
