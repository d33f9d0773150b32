package faults

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

const anyRank = -1

// Choice is a fault with its parameters. The zero Choice is no fault.
type Choice struct {
	fault *Fault
	// The fault strikes this rank of the job, in communicators that the peer is in too. Either may be anyRank.
	rank, peer int
	// A fault of the fabric strikes the ranks of the part with this number.
	part   int
	fabric Fabric
	// every is N for a fault that strikes one call in N, at random.
	every int
	delay time.Duration
	// at is the first of the calls that the rest select which it may strike, counted from 1.
	at int
	// hasStruck is shared by the injectors of an outage, and nil for any other fault.
	hasStruck *atomic.Bool

	// The rest narrow it to some calls.
	kind  filter[ccl.Kind]
	dtype filter[ccl.DType]
	op    filter[ccl.Op]
	// from and to bound the size of one block, in bytes.
	from, to int
}

// filter admits one value or, unless it is set, any.
type filter[T comparable] struct {
	value T
	isSet bool
}

func (f filter[T]) admits(value T) bool { return !f.isSet || f.value == value }

// ErrUnknown is the kind of error for a name that is not in the catalogue.
var ErrUnknown = errors.New("unknown fault")

// Parse reads "NAME" or "NAME:rank=2,every=4", in either case of letters. The empty text is no fault.
func Parse(text string) (Choice, error) {
	if text == "" {
		return Choice{}, nil
	}
	name, parameters, _ := strings.Cut(strings.ToLower(text), ":")
	fault := Find(strings.TrimSpace(name))
	if fault == nil {
		return Choice{}, fmt.Errorf("%w %q", ErrUnknown, name)
	}
	c := withDefaults(fault)
	for _, parameter := range SplitParameters(parameters) {
		key, value, _ := strings.Cut(parameter, "=")
		if err := c.set(key, value); err != nil {
			return Choice{}, fmt.Errorf("%s: %q: %w", name, parameter, err)
		}
	}
	if c.peer != anyRank && c.peer == c.rank {
		return Choice{}, fmt.Errorf("%s: the rank and the peer are both %d", name, c.rank)
	}
	return c, nil
}

// SplitParameters splits what follows a fault's colon, at commas and spaces.
func SplitParameters(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

func withDefaults(fault *Fault) Choice {
	c := Choice{fault: fault, rank: anyRank, peer: anyRank, every: max(fault.every, 1), delay: fault.delay, at: 1, to: math.MaxInt}
	if fault.IsOutage() {
		c.hasStruck = new(atomic.Bool)
	}
	if fault.Scope != OnEveryRank {
		c.rank = 0
	}
	if fault.Scope == OnOneLink {
		c.peer = 1
	}
	return c
}

func (c *Choice) set(key, value string) (err error) {
	if c.fault.changesArguments && (key == "rank" || key == "every" || key == "at") {
		return errors.New("this fault strikes every rank, every time")
	}
	if part := string(c.fault.Part); part != "" && key == part {
		c.part, err = parseAtLeast(0, value)
		return err
	}
	if c.fault.Part != "" && !slices.Contains([]string{"delay", "every", "at", "from", "to"}, key) {
		return fmt.Errorf("the parameters are %s, delay, every, at, from and to", c.fault.Part)
	}
	switch key {
	case "rank":
		c.rank, err = parseAtLeast(0, value)
	case "peer":
		c.peer, err = parseAtLeast(0, value)
	case "every":
		c.every, err = parseAtLeast(1, value)
	case "at":
		c.at, err = parseAtLeast(1, value)
	case "from":
		c.from, err = parseAtLeast(0, value)
	case "to":
		c.to, err = parseAtLeast(0, value)
	case "delay":
		c.delay, err = parseDelay(value)
	case "call":
		onCommunicators := ccl.Kinds()[:ccl.Copy]
		c.kind, err = parseFilter(onCommunicators, value)
	case "dtype":
		c.dtype, err = parseFilter(ccl.DTypes(), value)
	case "op":
		c.op, err = parseFilter(ccl.Ops(), value)
	default:
		err = errors.New("the parameters are rank, peer, at, every, delay, call, dtype, op, from and to")
	}
	return err
}

func parseAtLeast(least int, text string) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil || number < least {
		return 0, fmt.Errorf("want a whole number from %d", least)
	}
	return number, nil
}

func parseDelay(text string) (time.Duration, error) {
	delay, err := time.ParseDuration(text)
	if err != nil || delay <= 0 {
		return 0, errors.New("want a duration, such as 5ms")
	}
	return delay, nil
}

type named interface {
	comparable
	fmt.Stringer
}

func parseFilter[T named](values []T, name string) (filter[T], error) {
	var names []string
	for _, value := range values {
		if value.String() == name {
			return filter[T]{value: value, isSet: true}, nil
		}
		names = append(names, value.String())
	}
	return filter[T]{}, fmt.Errorf("want one of %s", strings.Join(names, ", "))
}

// Fault returns the catalogue's entry. It panics for the zero Choice.
func (c Choice) Fault() Fault { return *c.fault }

// Culprits returns the ranks that the fault belongs to: none, one, or the two ends of a link.
func (c Choice) Culprits() []int {
	if c.fault == nil {
		return nil
	}
	var ranks []int
	for _, rank := range []int{c.rank, c.peer} {
		if rank != anyRank {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}
