package proc

import (
	"hash/fnv"

	"golang.org/x/sys/unix"
)

// A limit mark is a value of the soft limit on file locks, which Linux has not enforced since 2.4. Every child inherits it,
// whatever becomes of its environment, its session, its descriptors and its parent.

// limitMarkOf returns a mark that stands for the name. It is far too large to be anyone's real limit.
func limitMarkOf(name string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return 1<<62 | hash.Sum64()>>2
}

// setLimitMark marks this process, and so the children that it starts until restore. It does nothing where the hard limit is too low.
func setLimitMark(mark uint64) (restore func()) {
	var before unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &before); err != nil {
		return func() {}
	}
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: before.Max})
	return func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &before) }
}

func hasLimitMark(pid int, mark uint64) bool {
	var limit unix.Rlimit
	err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit)
	return err == nil && limit.Cur == mark
}
