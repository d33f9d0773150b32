package proc

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Limits are the limits of a process that can keep it from starting others.
type Limits struct {
	Descriptors, Processes uint64
	// AddressSpace and Data are in bytes.
	AddressSpace, Data uint64
}

// OwnLimits returns this process's limits as they are now.
func OwnLimits() Limits {
	return Limits{
		Descriptors:  limitOf(unix.RLIMIT_NOFILE),
		Processes:    limitOf(unix.RLIMIT_NPROC),
		AddressSpace: limitOf(unix.RLIMIT_AS),
		Data:         limitOf(unix.RLIMIT_DATA),
	}
}

func limitOf(resource int) uint64 {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(resource, &limit) // it fails only for an unknown resource
	return limit.Cur
}

// ulimit writes a limit as the shell's ulimit does, in units of that size.
func ulimit(limit, unit uint64) string {
	if limit == unix.RLIM_INFINITY {
		return "unlimited"
	}
	return strconv.FormatUint(limit/unit, 10)
}

// Shortage is something that a host can run out of as it starts processes.
type Shortage struct {
	errno syscall.Errno
	// words are those in which Go's runtime, the C library and the dynamic loader tell of it, in lower case.
	words  []string
	advice func(Limits) string
}

// Advice says in whole sentences what has run out, what the limit is, and how to raise it.
func (s *Shortage) Advice(limits Limits) string { return s.advice(limits) }

// MemoryCure is the advice for a host that is out of memory.
const MemoryCure = "Give the job more memory, or run fewer ranks on the host"

var shortages = []*Shortage{{
	errno: syscall.ENFILE,
	words: []string{"too many open files in system"},
	advice: func(Limits) string {
		return "The whole host is out of file descriptors. Raise the sysctl fs.file-max, or run fewer ranks on the host"
	},
}, {
	errno: syscall.EMFILE,
	words: []string{"too many open files", "error 24", "epollcreate failed", "eventfd failed"},
	advice: func(l Limits) string {
		return fmt.Sprintf("It is out of file descriptors: the limit is %s. Raise that with \"ulimit -n\", or run fewer ranks on the host",
			ulimit(l.Descriptors, 1))
	},
}, {
	errno: syscall.EAGAIN,
	words: []string{"failed to create new os thread", "pthread_create failed"},
	advice: func(l Limits) string {
		const format = "It is out of processes, which threads count as: the user's limit is %s. " +
			"Raise that with \"ulimit -u\", raise the container's pids.max, or run fewer ranks on the host"
		advice := fmt.Sprintf(format, ulimit(l.Processes, 1))
		if l.AddressSpace != unix.RLIM_INFINITY || l.Data != unix.RLIM_INFINITY {
			advice += ". A thread also needs memory: " + memoryLimits(l)
		}
		return advice
	},
}, {
	errno:  syscall.ENOMEM,
	words:  []string{"out of memory", "cannot allocate memory", "failed to reserve page summary memory", "failed to map segment"},
	advice: func(l Limits) string { return fmt.Sprintf("It is out of memory: %s. %s", memoryLimits(l), MemoryCure) },
}}

func memoryLimits(l Limits) string {
	const kib = 1024
	return fmt.Sprintf(`"ulimit -v" is %s and "ulimit -d" is %s`, ulimit(l.AddressSpace, kib), ulimit(l.Data, kib))
}

// ShortageOf returns the shortage that an error of this process's comes of, or nil.
func ShortageOf(err error) *Shortage {
	for _, shortage := range shortages {
		if errors.Is(err, shortage.errno) {
			return shortage
		}
	}
	return nil
}

// ExplainShortage adds the [Shortage.Advice] to an error of this process's that comes of a shortage. It returns any other as it is.
func ExplainShortage(err error) error {
	if shortage := ShortageOf(err); shortage != nil {
		return fmt.Errorf("%w. %s", err, shortage.Advice(OwnLimits()))
	}
	return err
}

// ShortageIn looks for a shortage in the output of a process that died as it started.
// It returns the first, with the line that tells of it, or nil.
func ShortageIn(output string) (*Shortage, string) {
	for line := range strings.Lines(output) {
		lower := strings.ToLower(line)
		for _, shortage := range shortages {
			if slices.ContainsFunc(shortage.words, func(words string) bool { return strings.Contains(lower, words) }) {
				return shortage, strings.TrimSpace(line)
			}
		}
	}
	return nil, ""
}
