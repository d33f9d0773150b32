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

// numbered matches a name that ends in a number. It is compiled on first use, since every rank loads this package.
var numbered = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([\w.-]*[A-Za-z_.-])(\d{1,9})$`) })

// hostName is a name, split before the number that ends it. One that has none is all prefix.
type hostName struct {
	prefix, digits string
	number         int
}

func parse(host string) hostName {
	parts := numbered().FindStringSubmatch(host)
	if parts == nil {
		return hostName{prefix: host}
	}
	number, _ := strconv.Atoi(parts[2]) // at most nine digits
	return hostName{prefix: parts[1], digits: parts[2], number: number}
}

// compare orders names by prefix, then by the width of the number, then by the number.
func compare(a, b hostName) int {
	return cmp.Or(cmp.Compare(a.prefix, b.prefix), cmp.Compare(len(a.digits), len(b.digits)), cmp.Compare(a.number, b.number))
}

// Format returns the hosts, sorted and without repeats, with runs of numbers as ranges. It leaves out an empty name.
func Format(hosts []string) string {
	var names []hostName
	for _, host := range hosts {
		if host != "" {
			names = append(names, parse(host))
		}
	}
	slices.SortFunc(names, compare)
	names = slices.Compact(names)

	var parts []string
	for len(names) > 0 {
		first := names[0]
		alike := 1
		for first.digits != "" && alike < len(names) && names[alike].prefix == first.prefix {
			alike++
		}
		if alike == 1 {
			parts = append(parts, first.prefix+first.digits)
		} else {
			parts = append(parts, fmt.Sprintf("%s[%s]", first.prefix, ranges(names[:alike])))
		}
		names = names[alike:]
	}
	return strings.Join(parts, ",")
}

// ranges gives "01-03,07" for sorted names with one prefix.
// It keeps to Slurm's rule that every number of a range is padded to the width of the first.
func ranges(names []hostName) string {
	var parts []string
	for len(names) > 0 {
		first := names[0]
		length := 1
		for length < len(names) && names[length].digits == fmt.Sprintf("%0*d", len(first.digits), first.number+length) {
			length++
		}
		if length == 1 {
			parts = append(parts, first.digits)
		} else {
			parts = append(parts, first.digits+"-"+names[length-1].digits)
		}
		names = names[length:]
	}
	return strings.Join(parts, ",")
}

// Word returns [Format]'s list as one word of a shell command, in quotes if it needs them.
func Word(hosts []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,-"
	list := Format(hosts)
	needsQuotes := strings.ContainsFunc(list, func(char rune) bool { return !strings.ContainsRune(plain, char) })
	if !needsQuotes {
		return list
	}
	return "'" + strings.ReplaceAll(list, "'", `'\''`) + "'"
}
