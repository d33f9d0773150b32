package verify

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// The limits of a program that is read from text.
const (
	maxSteps  = 4096
	maxNumber = 1 << 36
	maxStream = 63
	maxDelay  = time.Minute
)

type field[T any] struct {
	name  string
	value *T
}

func (s *Step) numbers() []field[int] {
	return []field[int]{
		{"count", &s.Count}, {"root", &s.Root}, {"send-offset", &s.SendOffset}, {"recv-offset", &s.RecvOffset},
		{"stream", &s.Stream}, {"late-rank", &s.LateRank}, {"from", &s.From}, {"onto", &s.Onto}, {"id", &s.ID},
	}
}

func (s *Step) switches() []field[bool] {
	return []field[bool]{{"in-place", &s.InPlace}, {"grouped", &s.Grouped}, {"sync", &s.Sync}, {"free", &s.Free}}
}

// String gives the step as [ParseProgram] reads it: "all-reduce sum float32 count=4097 in-place".
func (s Step) String() string {
	words := []string{s.Kind.String(), s.DType.String()}
	if s.Kind.Reduces() {
		words = slices.Insert(words, 1, s.Op.String())
	}
	for _, number := range s.numbers() {
		if *number.value != 0 || number.value == &s.Count {
			words = append(words, fmt.Sprint(number.name, "=", *number.value))
		}
	}
	if s.Delay != 0 {
		words = append(words, fmt.Sprint("delay=", s.Delay))
	}
	if s.Values != Exact {
		words = append(words, s.Values.String())
	}
	if s.Comm != World {
		words = append(words, s.Comm.String())
	}
	for _, flag := range s.switches() {
		if *flag.value {
			words = append(words, flag.name)
		}
	}
	return strings.Join(words, " ")
}

func (p Program) String() string {
	steps := make([]string, len(p))
	for i, step := range p {
		steps[i] = step.String()
	}
	return strings.Join(steps, "; ")
}

// ParseProgram reads steps that are separated by semicolons. Each starts with its kind, and its other words come in any order.
func ParseProgram(text string) (Program, error) {
	var p Program
	for step := range strings.SplitSeq(text, ";") {
		words := strings.Fields(step)
		if len(words) == 0 {
			continue
		}
		s := Step{DType: ccl.Float32, Count: 1}
		if !setNamed(&s.Kind, Kinds(), words[0]) {
			return nil, fmt.Errorf("a step starts with one of %v, not %.40q", Kinds(), words[0])
		}
		for _, word := range words[1:] {
			if err := s.set(word); err != nil {
				return nil, fmt.Errorf("%.40q in step %d: %w", word, len(p)+1, err)
			}
		}
		if p = append(p, s); len(p) > maxSteps {
			return nil, fmt.Errorf("a program has at most %d steps", maxSteps)
		}
	}
	if p == nil {
		return nil, errors.New("there is no step")
	}
	return p, nil
}

func (s *Step) set(word string) (err error) {
	if setNamed(&s.DType, ccl.DTypes(), word) || setNamed(&s.Op, ccl.Ops(), word) ||
		setNamed(&s.Values, []Values{Exact, Extreme, Inexact, Overflowing}, word) || setNamed(&s.Comm, []Layout{World, Twin, Rotated, Reversed, Halves}, word) {
		return nil
	}
	for _, flag := range s.switches() {
		if flag.name == word {
			*flag.value = true
			return nil
		}
	}
	name, value, _ := strings.Cut(word, "=")
	if name == "delay" {
		if s.Delay, err = time.ParseDuration(value); err != nil || s.Delay < 0 || s.Delay > maxDelay {
			return fmt.Errorf("want a duration up to %s", maxDelay)
		}
		return nil
	}
	for _, number := range s.numbers() {
		if number.name != name {
			continue
		}
		most := maxNumber
		if number.value == &s.Stream {
			most = maxStream
		}
		if *number.value, err = strconv.Atoi(value); err != nil || *number.value < 0 || *number.value > most {
			return fmt.Errorf("want a whole number up to %d", most)
		}
		return nil
	}
	return errors.New("it is no dtype, op or option")
}

func setNamed[T fmt.Stringer](into *T, all []T, name string) bool {
	i := slices.IndexFunc(all, func(one T) bool { return one.String() == name })
	if i >= 0 {
		*into = all[i]
	}
	return i >= 0
}
