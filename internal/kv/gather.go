package kv

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// If each of n ranks read all n keys of a family, the store would do n² look-ups and send n² values. So a [Store] also answers
// for a key that stands for a whole family. It reads the family once, and gives every reader each distinct value once.

// Folding marks a view whose reads end in a [Store], and so lets [Gather] ask that for a whole family.
type Folding struct{ Interface }

// Gather waits until the keys prefix+"0" to prefix+"n-1" are set, and returns their values in order. None may be set twice.
// Equal values may share their bytes.
func Gather(ctx context.Context, store Interface, prefix string, n int) ([][]byte, error) {
	if _, folds := store.(Folding); !folds {
		return store.Get(ctx, keysOf(prefix, n)...)
	}
	answer, err := store.Get(ctx, fmt.Sprintf("%s{all %d}", prefix, n))
	if err != nil {
		return nil, err
	}
	var f folded
	if err := json.Unmarshal(answer[0], &f); err != nil {
		return nil, err
	}
	return f.unfold(), nil
}

// familyKey matches the key that stands for a family. It has the prefix, and the number of members.
var familyKey = regexp.MustCompile(`^(.*)\{all (\d{1,5})\}$`)

// membersOf returns the keys of the family that the key stands for, or nil for an ordinary key.
func membersOf(key string) []string {
	parts := familyKey.FindStringSubmatch(key)
	if parts == nil {
		return nil
	}
	n, _ := strconv.Atoi(parts[2]) // it is a few digits
	return keysOf(parts[1], n)
}

func keysOf(prefix string, n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = prefix + strconv.Itoa(i)
	}
	return keys
}

// gatherInto gives a family's entry the values of its members. If they cannot be had, it fails all that wait for the entry.
// It does nothing for an ordinary key.
func (s *Store) gatherInto(ctx context.Context, key string, family *entry) error {
	members := membersOf(key)
	if members == nil {
		return nil
	}
	values, err := s.Get(ctx, members...)
	var encoded []byte
	if err == nil {
		encoded, err = json.Marshal(fold(values))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	isSettled := s.entries[key] != family || family.value != nil
	if isSettled {
		return err
	}
	family.value = encoded
	close(family.ready)
	if err != nil {
		delete(s.entries, key)
	}
	return err
}

// folded is a list of values, of which many are equal.
type folded struct {
	Distinct [][]byte
	Runs     []run
}

// run is so many neighbours in a list that are all one value, which is given by its index among the distinct ones.
type run struct{ Value, Length int }

func fold(values [][]byte) folded {
	var f folded
	indices := map[string]int{}
	for _, value := range values {
		index, isKnown := indices[string(value)]
		if !isKnown {
			index = len(f.Distinct)
			indices[string(value)] = index
			f.Distinct = append(f.Distinct, value)
		}
		if len(f.Runs) == 0 || f.Runs[len(f.Runs)-1].Value != index {
			f.Runs = append(f.Runs, run{Value: index})
		}
		f.Runs[len(f.Runs)-1].Length++
	}
	return f
}

func (f folded) unfold() [][]byte {
	var values [][]byte
	for _, r := range f.Runs {
		values = append(values, slices.Repeat([][]byte{f.Distinct[r.Value]}, r.Length)...)
	}
	return values
}
