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

// plumbing holds the prefixes of functions that are never what a user wants to be pointed at.
var plumbing = []string{
	module + "harness", module + "mock", module + "cuda", module + "fixtures", module + "internal",
	"github.com/onsi/", "golang.org/x/sync/", "runtime.", "reflect.", "slices.", "sync.", "testing.",
}

// standardLibrary is the folder of its source, or "" in a build with -trimpath.
var standardLibrary = findStandardLibrary()

func findStandardLibrary() string {
	pc := reflect.ValueOf(strings.Cut).Pointer()
	file, _ := runtime.FuncForPC(pc).FileLine(pc)
	end := strings.LastIndex(file, "strings/")
	if end < 0 {
		return ""
	}
	return file[:end]
}

const (
	// depth is how many callers [Here] searches, and framesDepth how many [Frames] does.
	depth       = 24
	framesDepth = 64
)

// stack is return addresses. It has room to spare for the wrappers that runtime.Callers leaves out.
type stack [2 * depth]uintptr

// resolvedStack is a stack that [Here] has seen, with its answer.
type resolvedStack struct {
	stack stack
	site  string
}

// Every call to a device asks for its site, so the answers are kept.
var (
	// latest spares a loop the hashing of its stack.
	latest atomic.Pointer[resolvedStack]

	mu      sync.RWMutex
	byStack = map[stack]*resolvedStack{}
	// byCaller holds the site of each return address, or "" for one in plumbing. A new stack is mostly made of known ones.
	byCaller = map[uintptr]string{}
)

// Here returns "file.go:88" for the nearest caller outside allcheck's libraries, or "" if none is near.
// It is safe for concurrent use, and allocates only for a stack that it has not seen.
//
//go:noinline
func Here() string {
	var key stack
	readStack(&key)
	if last := latest.Load(); last != nil && last.stack == key {
		return last.site
	}
	mu.RLock()
	resolved := byStack[key]
	mu.RUnlock()
	if resolved == nil {
		var callers [depth]uintptr
		found := runtime.Callers(2, callers[:]) // from the caller of Here
		resolved = resolve(&key, callers[:found])
	}
	latest.Store(resolved)
	return resolved.site
}

// resolve finds the first of the callers that is no plumbing, and remembers it as the site of the stack.
func resolve(key *stack, callers []uintptr) *resolvedStack {
	mu.Lock()
	defer mu.Unlock()
	resolved := &resolvedStack{stack: *key}
	for _, pc := range callers {
		site, isKnown := byCaller[pc]
		if !isKnown {
			site = siteOf(pc)
			byCaller[pc] = site
		}
		if site != "" {
			resolved.site = site
			break
		}
	}
	byStack[*key] = resolved
	return resolved
}

func siteOf(pc uintptr) string {
	frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
	if IsPlumbing(frame.Function, frame.File) {
		return ""
	}
	return Short(frame.File, frame.Line)
}

// Frames returns the callers that lie outside allcheck's libraries, nearest first.
func Frames() []runtime.Frame {
	callers := make([]uintptr, framesDepth)
	callers = callers[:runtime.Callers(2, callers)] // from the caller of Frames
	var found []runtime.Frame
	frames := runtime.CallersFrames(callers)
	for more := len(callers) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !IsPlumbing(frame.Function, frame.File) {
			found = append(found, frame)
		}
	}
	return found
}

// Short returns "file.go:88", with no folder.
func Short(file string, line int) string { return fmt.Sprintf("%s:%d", filepath.Base(file), line) }

// IsPlumbing reports whether a function belongs to allcheck's libraries, Ginkgo, Gomega or the standard library.
// A function in a test file never does.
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
