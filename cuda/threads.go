//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"runtime"

	"github.com/allcheck/allcheck/harness/ccl"
)

// threads implements [ccl.Threads].
type threads struct{ device *device }

func (t threads) DefaultStream() (ccl.Stream, error) { return t.implicitStream(nil) }
func (t threads) ThreadStream() (ccl.Stream, error)  { return t.implicitStream(C.ac_thread_stream()) }

// implicitStream returns the handle of a stream that nobody creates, and gives it one on first use.
func (t threads) implicitStream(native C.CUstream) (ccl.Stream, error) {
	d := t.device
	if err := d.checkThread(); err != nil {
		return ccl.Stream{}, err
	}
	for handle, s := range d.streams {
		if s.isImplicit && s.native == native {
			return ccl.Stream{Handle: handle}, nil
		}
	}
	return d.addStream(&stream{native: native, gpu: d.own, isImplicit: true}), nil
}

// OnOtherThread lends the device to a thread that ends with do.
func (t threads) OnOtherThread(do func() error) error {
	d := t.device
	if err := d.checkThread(); err != nil {
		return err
	}
	home := d.thread
	defer func() { d.thread = home }()
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so that the thread ends
		d.thread = C.pthread_self()
		if err := d.own.makeCurrent(); err != nil {
			result <- err
			return
		}
		result <- do()
	}()
	return <-result
}
