// Package callsite finds the line of the user's code that led to a call into allcheck.
package callsite

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
)

const module = "github.com/allcheck/allcheck/"

// Frames in these packages are never what a user wants to be pointed at.
var plumbing = []string{
	module + "harness", module + "mock", module + "cuda", module + "fixtures", module + "internal",
	"github.com/onsi/", "golang.org/x/sync/", "runtime.", "reflect.", "slices.", "sync.", "testing.",
}

// standardLibrary is the folder of its source, or "" in a build with -trimpath.
var standardLibrary = func() string {
	pc := reflect.ValueOf(strings.Cut).Pointer()
	file, _ := runtime.FuncForPC(pc).FileLine(pc)
	return file[:max(strings.LastIndex(file, "strings/"), 0)]
}()

// depth is how many callers are searched.
const depth = 24

// stack is return addresses. It has room to spare for the wrappers that runtime.Callers leaves out.
type stack [2 * depth]uintptr

var (
	mu    sync.RWMutex
	sites = map[stack]*knownSite{}
	// latest spares a loop the hashing of its stack.
	latest atomic.Pointer[knownSite]
)

type knownSite struct {
	stack stack
	site  string
}

// Here returns "file.go:88" for the nearest caller outside allcheck's libraries, or "" if there is none.
//
//go:noinline
func Here() string {
	var key stack
	readStack(&key)
	if known := latest.Load(); known != nil && known.stack == key {
		return known.site
	}
	mu.RLock()
	known := sites[key]
	mu.RUnlock()
	if known == nil {
		known = &knownSite{stack: key}
		pcs := make([]uintptr, depth)
		if frames := userFrames(pcs[:runtime.Callers(2, pcs)]); len(frames) > 0 {
			known.site = Short(frames[0].File, frames[0].Line)
		}
		mu.Lock()
		sites[key] = known
		mu.Unlock()
	}
	latest.Store(known)
	return known.site
}

// Frames returns the callers that lie outside allcheck's libraries, nearest first.
func Frames() []runtime.Frame {
	pcs := make([]uintptr, 64)
	return userFrames(pcs[:runtime.Callers(2, pcs)])
}

// Short returns "file.go:88".
func Short(file string, line int) string { return fmt.Sprintf("%s:%d", filepath.Base(file), line) }

// IsPlumbing reports whether a function belongs to allcheck's libraries, Ginkgo, Gomega or the standard library.
func IsPlumbing(function, file string) bool {
	if strings.HasSuffix(file, "_test.go") {
		return false
	}
	if standardLibrary != "" && strings.HasPrefix(file, standardLibrary) {
		return true
	}
	for _, prefix := range plumbing {
		if strings.HasPrefix(function, prefix) {
			return true
		}
	}
	return false
}

func userFrames(pcs []uintptr) []runtime.Frame {
	var found []runtime.Frame
	frames := runtime.CallersFrames(pcs)
	for more := len(pcs) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !IsPlumbing(frame.Function, frame.File) {
			found = append(found, frame)
		}
	}
	return found
}
