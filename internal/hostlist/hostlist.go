// Package hostlist writes sets of hosts in Slurm's notation, as in node[01-03,07],login.
package hostlist

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var numbered = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([\w.-]*[A-Za-z_.-])(\d{1,9})$`) })

type name struct {
	prefix, digits string
	number         int
}

// Format returns the hosts, sorted and without repeats, with runs of numbers as ranges.
func Format(hosts []string) string {
	var names []name
	for _, host := range hosts {
		if parts := numbered().FindStringSubmatch(host); parts != nil {
			number, _ := strconv.Atoi(parts[2]) // at most nine digits
			names = append(names, name{parts[1], parts[2], number})
		} else if host != "" {
			names = append(names, name{prefix: host})
		}
	}
	slices.SortFunc(names, func(a, b name) int {
		return cmp.Or(strings.Compare(a.prefix, b.prefix), len(a.digits)-len(b.digits), a.number-b.number)
	})
	names = slices.Compact(names)
	var parts []string
	for len(names) > 0 {
		n := 1
		for names[0].digits != "" && n < len(names) && names[n].prefix == names[0].prefix {
			n++
		}
		if n == 1 {
			parts = append(parts, names[0].prefix+names[0].digits)
		} else {
			parts = append(parts, fmt.Sprintf("%s[%s]", names[0].prefix, ranges(names[:n])))
		}
		names = names[n:]
	}
	return strings.Join(parts, ",")
}

// ranges keeps to Slurm's rule that every number of a range is padded to the width of the first.
func ranges(names []name) string {
	var parts []string
	for len(names) > 0 {
		first, n := names[0], 1
		for n < len(names) && names[n].digits == fmt.Sprintf("%0*d", len(first.digits), first.number+n) {
			n++
		}
		if n == 1 {
			parts = append(parts, first.digits)
		} else {
			parts = append(parts, first.digits+"-"+names[n-1].digits)
		}
		names = names[n:]
	}
	return strings.Join(parts, ",")
}

// Word returns [Format]'s list as one word of a shell command.
func Word(hosts []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,-"
	list := Format(hosts)
	if strings.Trim(list, plain) == "" {
		return list
	}
	return "'" + strings.ReplaceAll(list, "'", `'\''`) + "'"
}
