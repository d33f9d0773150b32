package cli

import (
	"context"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/allcheck/allcheck/internal/timing"
)

// outputTo returns a writer to the file that cannot keep a run from ending once ctx has, as a full pipe would.
func outputTo(ctx context.Context, file *os.File) io.Writer {
	if term.IsTerminal(int(file.Fd())) { // the progress bar needs the file itself
		return file
	}
	return &abandonable{ctx: ctx, out: file, grace: timing.Default().Driver.BlockedOutput}
}

// abandonable gives up on a write that is still blocked a grace after its context has ended, and then drops all later ones.
type abandonable struct {
	ctx         context.Context
	out         io.Writer
	grace       time.Duration
	isAbandoned atomic.Bool
}

func (a *abandonable) Write(text []byte) (int, error) {
	if a.isAbandoned.Load() {
		return 0, os.ErrDeadlineExceeded
	}
	own := slices.Clone(text)
	written := make(chan error, 1)
	go func() {
		_, err := a.out.Write(own)
		written <- err
	}()
	var graceOver <-chan time.Time
	ended := a.ctx.Done()
	for {
		select {
		case err := <-written:
			if err != nil {
				return 0, err
			}
			return len(text), nil
		case <-ended:
			ended = nil
			graceOver = time.After(a.grace)
		case <-graceOver:
			a.isAbandoned.Store(true)
			return 0, os.ErrDeadlineExceeded
		}
	}
}
