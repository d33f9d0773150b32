package faults

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

const anyRank = -1

// Choice is a fault with its parameters. The zero Choice is no fault.
type Choice struct {
	fault             *Fault
	rank, peer, every int
	delay             time.Duration
	// The rest narrow it to some calls. The sizes are of one block, in bytes.
	call, dtype, op string
	from, to        int
}

// ErrUnknown is the kind of error for a name that is not in the catalogue.
var ErrUnknown = errors.New("unknown fault")

// Names lists the catalogue.
func Names() []string {
	names := make([]string, len(Catalogue))
	for i := range Catalogue {
		names[i] = Catalogue[i].Name
	}
	return names
}

// Parse reads "NAME" or "NAME:rank=2,every=4".
func Parse(text string) (Choice, error) {
	if text == "" {
		return Choice{}, nil
	}
	name, parameters, _ := strings.Cut(strings.ToLower(text), ":")
	i := slices.Index(Names(), strings.TrimSpace(name))
	if i < 0 {
		return Choice{}, fmt.Errorf("%w %q", ErrUnknown, name)
	}
	c := Choice{fault: &Catalogue[i], rank: anyRank, peer: anyRank, every: 1, to: math.MaxInt}
	for parameter := range strings.FieldsFuncSeq(c.fault.Defaults+","+parameters, func(r rune) bool { return r == ',' || r == ' ' }) {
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

func (c *Choice) set(key, value string) (err error) {
	if c.fault.changesArguments && (key == "rank" || key == "every") {
		return errors.New("this fault strikes every rank, every time")
	}
	switch key {
	case "rank":
		c.rank, err = atLeast(0, value)
	case "peer":
		c.peer, err = atLeast(0, value)
	case "every":
		c.every, err = atLeast(1, value)
	case "from":
		c.from, err = atLeast(0, value)
	case "to":
		c.to, err = atLeast(0, value)
	case "delay":
		if c.delay, err = time.ParseDuration(value); err != nil || c.delay <= 0 {
			err = errors.New("want a duration, such as 5ms")
		}
	case "call":
		c.call, err = named(ccl.Kinds()[:ccl.Copy], value)
	case "dtype":
		c.dtype, err = named(ccl.DTypes(), value)
	case "op":
		c.op, err = named(ccl.Ops(), value)
	default:
		err = errors.New("the parameters are rank, peer, every, delay, call, dtype, op, from and to")
	}
	return err
}

func atLeast(least int, text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least {
		return 0, fmt.Errorf("want a whole number from %d", least)
	}
	return n, nil
}

func named[T fmt.Stringer](all []T, name string) (string, error) {
	if !slices.ContainsFunc(all, func(one T) bool { return one.String() == name }) {
		return "", fmt.Errorf("want one of %v", all)
	}
	return name, nil
}

// Fault is the catalogue's entry. The zero Choice has none.
func (c Choice) Fault() Fault { return *c.fault }

// Culprits are the ranks that the fault belongs to: none, one, or the two ends of a link.
func (c Choice) Culprits() []int {
	return slices.DeleteFunc([]int{c.rank, c.peer}, func(rank int) bool { return c.fault == nil || rank == anyRank })
}
