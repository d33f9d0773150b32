// Package source turns the addresses that the drop-in libraries send into source lines, or failing that symbols.
//
// A site travels through the hub as opaque text, and so ends up inside messages. Only then are its
// files read: debug info can be large, and a correct program needs none.
package source

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/ianlancetaylor/demangle"
)

// A site is one or more frames, the innermost first, each "ADDRESS TIME PATH". The drop-in's sites.c writes them.
var sitePattern = regexp.MustCompile("\x02[^\x02\x03]*\x03")

const frameMark = "\x1f"

// Resolver remembers what it has read. The zero value is ready, and safe for concurrent use.
type Resolver struct {
	mu      sync.Mutex
	sites   map[string]string
	modules map[file]*module
}

// file is a path, as it was at a time of modification in nanoseconds.
type file struct {
	path     string
	modified int64
}

// Expand replaces each site in the text with "train.c:88", or "step (train+0x1234)", or "train+0x1234".
func (r *Resolver) Expand(text string) string {
	if !strings.Contains(text, "\x02") {
		return text
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sites == nil {
		r.sites, r.modules = map[string]string{}, map[file]*module{}
	}
	return sitePattern.ReplaceAllStringFunc(text, func(site string) string {
		if _, known := r.sites[site]; !known {
			r.sites[site] = r.describe(strings.Split(site[1:len(site)-1], frameMark))
		}
		return r.sites[site]
	})
}

// describe picks the first place that is the program's own, and not one of the wrappers in CUDA's header.
func (r *Resolver) describe(frames []string) string {
	var places []place
	for _, frame := range frames {
		for _, p := range r.places(frame) {
			if !p.isWrapper {
				return p.text
			}
			places = append(places, p)
		}
	}
	return places[0].text
}

type place struct {
	text      string
	isWrapper bool
}

var wrapperSymbol = regexp.MustCompile(`^_ZL?\d+cuda(Malloc|HostAlloc|EventCreate|Launch)`)

// places returns at least one: more where a function was inlined, the innermost first.
func (r *Resolver) places(frame string) []place {
	fields := strings.SplitN(frame, " ", 3)
	if len(fields) < 3 {
		return []place{{text: "an unknown place"}}
	}
	address, _ := strconv.ParseUint(fields[0], 16, 64) // a bad number just finds nothing
	modified, _ := strconv.ParseInt(fields[1], 10, 64)
	f := file{fields[2], modified}
	if r.modules[f] == nil {
		r.modules[f] = readModule(f)
	}
	var places []place
	for _, l := range r.modules[f].lines(address) {
		name := filepath.Base(l.file)
		places = append(places, place{fmt.Sprintf("%s:%d", name, l.number), name == "cuda_runtime.h"})
	}
	if len(places) > 0 {
		return places
	}
	offset := fmt.Sprintf("%s+%#x", filepath.Base(f.path), address)
	if symbol := r.modules[f].symbol(address); symbol != "" {
		return []place{{fmt.Sprintf("%s (%s)", demangle.Filter(symbol, demangle.NoParams), offset), wrapperSymbol.MatchString(symbol)}}
	}
	return []place{{text: offset}}
}
