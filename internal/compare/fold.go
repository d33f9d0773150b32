package compare

import (
	"iter"
	"slices"

	"github.com/allcheck/allcheck/internal/hostlist"
)

// folding is a map that keeps the order in which its keys came. The zero value is empty.
type folding[K comparable, V any] struct {
	keys   []K
	values map[K]*V
}

// at returns the key's value, which is the zero value at first.
func (f *folding[K, V]) at(key K) *V {
	if value, isThere := f.values[key]; isThere {
		return value
	}
	if f.values == nil {
		f.values = map[K]*V{}
	}
	f.keys = append(f.keys, key)
	f.values[key] = new(V)
	return f.values[key]
}

func (f *folding[K, V]) all() iter.Seq2[K, *V] {
	return func(yield func(K, *V) bool) {
		for _, key := range f.keys {
			if !yield(key, f.values[key]) {
				return
			}
		}
	}
}

// spot is one host of a run or, if host is "", all of them.
type spot struct {
	run  *run
	host string
}

// spots are the places where one thing was found. Those of one run are next to each other.
type spots []spot

func (s *spots) add(place spot) {
	if len(*s) == 0 || (*s)[len(*s)-1] != place {
		*s = append(*s, place)
	}
}

func (s spots) hostNames() []string {
	var names []string
	for _, place := range s {
		if place.host != "" {
			names = append(names, place.host)
			continue
		}
		for _, h := range place.run.hosts {
			names = append(names, h.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s spots) where() Where {
	var w Where
	for _, place := range s {
		if place.run.goesByPath || place.run.Hosts == "" {
			w.Reports = append(w.Reports, place.run.Path)
		}
	}
	w.Reports = slices.Compact(w.Reports)
	if len(s) == 1 && s[0].host == "" { // spares each spec of a large job the listing of its hosts
		w.Hosts = s[0].run.Hosts
		w.HostCount = len(s[0].run.hosts)
		return w
	}
	names := s.hostNames()
	w.Hosts = hostlist.Format(names)
	w.HostCount = len(names)
	return w
}
