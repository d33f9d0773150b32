// Package source turns the addresses that the drop-in libraries send into source lines, or failing that symbols.
//
// Debug info can be large, and a correct program needs none. So a site stays as the library sent it, between the marks
// [wire.SiteStart] and [wire.SiteEnd], and acts as a placeholder in any text that it is put in. Its files are read only when
// that text is to be shown. Nothing here depends on the words around a site.
package source

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/ianlancetaylor/demangle"

	"github.com/allcheck/allcheck/mock/internal/wire"
)

var placeholder = regexp.MustCompile(fmt.Sprintf("%[1]c[^%[1]c%[2]c]*%[2]c", wire.SiteStart, wire.SiteEnd))

// Resolver remembers what it has read. The zero value is ready, and safe for concurrent use.
type Resolver struct {
	mu sync.Mutex
	// described holds what each site has come to.
	described map[string]string
	modules   map[fileVersion]*module
}

// fileVersion is a path, as it was at a time of modification in nanoseconds.
type fileVersion struct {
	path     string
	modified int64
}

// frame is a call in compiled code.
type frame struct {
	file    fileVersion
	address uint64
}

// place is how a frame, or a call that was inlined into it, is shown.
type place struct {
	text string
	// isWrapper marks what the user did not write: see [isWrapperFile].
	isWrapper bool
}

// Expand replaces each site in the text with "train.c:88", or "step (train+0x1234)", or "train+0x1234": the best that the
// file allows. A file that has changed since the program loaded it gives the last form.
func (r *Resolver) Expand(text string) string {
	if !strings.ContainsRune(text, wire.SiteStart) {
		return text
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.described == nil {
		r.described = map[string]string{}
		r.modules = map[fileVersion]*module{}
	}
	return placeholder.ReplaceAllStringFunc(text, func(site string) string {
		if _, isKnown := r.described[site]; !isKnown {
			r.described[site] = r.describe(parseSite(site))
		}
		return r.described[site]
	})
}

// parseSite returns the frames of a site with its marks, innermost first. It leaves out any that is malformed.
func parseSite(site string) []frame {
	var frames []frame
	for text := range strings.SplitSeq(site[1:len(site)-1], string(rune(wire.SiteNext))) {
		fields := strings.SplitN(text, " ", 3)
		if len(fields) < 3 {
			continue
		}
		address, addressErr := strconv.ParseUint(fields[0], 16, 64)
		modified, timeErr := strconv.ParseInt(fields[1], 10, 64)
		if addressErr == nil && timeErr == nil {
			frames = append(frames, frame{file: fileVersion{path: fields[2], modified: modified}, address: address})
		}
	}
	return frames
}

// describe picks the innermost place that is the program's own, or failing that the innermost.
func (r *Resolver) describe(frames []frame) string {
	if len(frames) == 0 {
		return "an unknown place"
	}
	for _, f := range frames {
		for _, p := range r.places(f) {
			if !p.isWrapper {
				return p.text
			}
		}
	}
	return r.places(frames[0])[0].text
}

// wrapperSymbol matches the mangled names of the overloads in CUDA's header.
var wrapperSymbol = regexp.MustCompile(`^_ZL?\d+cuda(Malloc|HostAlloc|EventCreate|Launch)`)

// wrapperHeader matches the headers that have those overloads: NVIDIA's, and the drop-in's own.
var wrapperHeader = regexp.MustCompile(`(^|/)(cuda_runtime|allcheck/runtime_\w+)\.h$`)

// rustLibrary matches the sources of Rust's standard library, and of the crates that Cargo has fetched.
var rustLibrary = regexp.MustCompile(`^/rustc/|/(rustlib/src|registry/src|git/checkouts)/.*\.rs$`)

// isWrapperFile reports whether a source file holds CUDA's C++ overloads, or belongs to a library that a Rust program uses.
func isWrapperFile(path string) bool {
	return wrapperHeader.MatchString(path) || rustLibrary.MatchString(path)
}

// places returns at least one: more where a function was inlined, the innermost first.
func (r *Resolver) places(f frame) []place {
	m := r.modules[f.file]
	if m == nil {
		m = readModule(f.file)
		r.modules[f.file] = m
	}
	var places []place
	for _, line := range m.lines(f.address) {
		text := fmt.Sprintf("%s:%d", filepath.Base(line.file), line.number)
		places = append(places, place{text: text, isWrapper: isWrapperFile(line.file)})
	}
	if len(places) > 0 {
		return places
	}
	offset := fmt.Sprintf("%s+%#x", filepath.Base(f.file.path), f.address)
	symbol := m.symbol(f.address)
	if symbol == "" {
		return []place{{text: offset}}
	}
	function := demangle.Filter(symbol, demangle.NoParams)
	return []place{{text: fmt.Sprintf("%s (%s)", function, offset), isWrapper: wrapperSymbol.MatchString(symbol)}}
}
