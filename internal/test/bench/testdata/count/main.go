// Command count is allcheck on the mock, with a count of the calls that package verify makes on each device.
// As a device closes, it appends that count and the bytes in those calls' outputs to the file that COUNT_FILE names.
//
// It uses only the exported API, so that the same source builds in the tree of any release.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
	"github.com/allcheck/allcheck/mock"
	"github.com/allcheck/allcheck/suites"
)

type countingDevice struct {
	ccl.Device
	calls, bytes atomic.Int64
}

func (d *countingDevice) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	if isCalledByVerify() {
		for _, call := range calls {
			d.calls.Add(1)
			d.bytes.Add(int64(call.Recv.Size))
		}
	}
	return d.Device.Enqueue(ctx, calls...)
}

func isCalledByVerify() bool {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for {
		frame, more := frames.Next()
		if strings.Contains(frame.Function, "/harness/verify.") {
			return true
		}
		if !more {
			return false
		}
	}
}

func (d *countingDevice) Close() error { return errors.Join(d.writeCounts(), d.Device.Close()) }

func (d *countingDevice) writeCounts() error {
	file, err := os.OpenFile(os.Getenv("COUNT_FILE"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, d.calls.Load(), d.bytes.Load())
	return errors.Join(err, file.Close())
}

func main() {
	suites.Register()
	backend := mock.Backend()
	open := backend.Open
	backend.Open = func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
		device, err := open(ctx, seat)
		if err != nil {
			return nil, err
		}
		return &countingDevice{Device: device}, nil
	}
	os.Exit(cli.Program{Name: "count", Backends: []ccl.Backend{backend}}.Main())
}
