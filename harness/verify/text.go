package verify

import (
	"errors"
	"fmt"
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

// numberOption is a field of a step that is written as name=value.
type numberOption struct {
	name  string
	value *int
	most  int
}

// flagOption is a field of a step that is written as its name if it is set.
type flagOption struct {
	name  string
	value *bool
}

func (s *Step) numberOptions() []numberOption {
	return []numberOption{
		{name: "count", value: &s.Count, most: maxNumber},
		{name: "root", value: &s.Root, most: maxNumber},
		{name: "send-offset", value: &s.SendOffset, most: maxNumber},
		{name: "recv-offset", value: &s.RecvOffset, most: maxNumber},
		{name: "stream", value: &s.Stream, most: maxStream},
		{name: "late-rank", value: &s.LateRank, most: maxNumber},
		{name: "from", value: &s.From, most: maxNumber},
		{name: "onto", value: &s.Onto, most: maxNumber},
		{name: "id", value: &s.ID, most: maxNumber},
	}
}

func (s *Step) flagOptions() []flagOption {
	return []flagOption{
		{name: "in-place", value: &s.InPlace},
		{name: "grouped", value: &s.Grouped},
		{name: "sync", value: &s.Sync},
		{name: "free", value: &s.Free},
	}
}

// String gives the step as [ParseProgram] reads it: "all-reduce sum float32 count=4097 in-place".
func (s Step) String() string {
	words := []string{s.Kind.String()}
	if s.Kind.Reduces() {
		words = append(words, s.Op.String())
	}
	words = append(words, s.DType.String())
	for _, option := range s.numberOptions() {
		// The count is always given, since its default is not 0.
		if *option.value != 0 || option.value == &s.Count {
			words = append(words, fmt.Sprintf("%s=%d", option.name, *option.value))
		}
	}
	if s.Delay != 0 {
		words = append(words, "delay="+s.Delay.String())
	}
	if s.Values != Exact {
		words = append(words, s.Values.String())
	}
	if s.Comm != World {
		words = append(words, s.Comm.String())
	}
	if s.Mode != 0 {
		words = append(words, s.Mode.String())
	}
	for _, option := range s.flagOptions() {
		if *option.value {
			words = append(words, option.name)
		}
	}
	return strings.Join(words, " ")
}

// String gives the program as [ParseProgram] reads it.
func (p Program) String() string {
	steps := make([]string, len(p))
	for i, step := range p {
		steps[i] = step.String()
	}
	return strings.Join(steps, "; ")
}

// brief is [Program.String], or only the length of a program that is too long to read.
func (p Program) brief() string {
	if len(p) > LongProgram {
		return counted(len(p), "call")
	}
	return p.String()
}

// ParseProgram reads steps that are separated by semicolons. Each starts with its kind, and its other words come in
// any order. A step that says nothing else is a sum of one float32. A program with no step is an error.
func ParseProgram(text string) (Program, error) {
	var p Program
	for stepText := range strings.SplitSeq(text, ";") {
		words := strings.Fields(stepText)
		if len(words) == 0 {
			continue
		}
		if len(p) == maxSteps {
			return nil, fmt.Errorf("a program has at most %d steps", maxSteps)
		}
		step := Step{DType: ccl.Float32, Count: 1}
		if !setByName(&step.Kind, Kinds(), words[0]) {
			return nil, fmt.Errorf("a step starts with one of %v, not %.40q", Kinds(), words[0])
		}
		for _, word := range words[1:] {
			if err := step.apply(word); err != nil {
				return nil, fmt.Errorf("%.40q in step %d: %w", word, len(p)+1, err)
			}
		}
		p = append(p, step)
	}
	if p == nil {
		return nil, errors.New("there is no step")
	}
	return p, nil
}

// apply sets the field that one word of a step's text is about.
func (s *Step) apply(word string) error {
	switch {
	case setByName(&s.DType, ccl.DTypes(), word):
		return nil
	case setByName(&s.Op, ccl.Ops(), word):
		return nil
	case setByName(&s.Values, []Values{Exact, Extreme, Inexact, Overflowing}, word):
		return nil
	case setByName(&s.Comm, []Layout{World, Twin, Rotated, Reversed, Halves}, word):
		return nil
	}
	for _, option := range s.flagOptions() {
		if option.name == word {
			*option.value = true
			return nil
		}
	}
	for _, w := range ways {
		if w.word == word {
			s.Mode |= w.mode
			return nil
		}
	}
	name, value, _ := strings.Cut(word, "=")
	if name == "delay" {
		return s.setDelay(value)
	}
	for _, option := range s.numberOptions() {
		if option.name == name {
			return option.set(value)
		}
	}
	return errors.New("it is no dtype, op, mode or option")
}

func (s *Step) setDelay(text string) error {
	delay, err := time.ParseDuration(text)
	if err != nil || delay < 0 || delay > maxDelay {
		return fmt.Errorf("want a duration up to %s", maxDelay)
	}
	s.Delay = delay
	return nil
}

func (o numberOption) set(text string) error {
	number, err := strconv.Atoi(text)
	if err != nil || number < 0 || number > o.most {
		return fmt.Errorf("want a whole number up to %d", o.most)
	}
	*o.value = number
	return nil
}

// setByName sets the field to the choice with the name, and reports whether there is one.
func setByName[T fmt.Stringer](field *T, choices []T, name string) bool {
	for _, choice := range choices {
		if choice.String() == name {
			*field = choice
			return true
		}
	}
	return false
}
