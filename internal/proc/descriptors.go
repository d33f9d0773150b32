package proc

import (
	"os"
	"strconv"
)

// Descriptors lists this process's open descriptors. Among them is the one that read the list, which is closed by now.
func Descriptors() ([]int, error) {
	// /dev/fd is there on systems that have no /proc, too.
	entries, err := os.ReadDir("/dev/fd")
	if err != nil {
		return nil, err
	}
	var descriptors []int
	for _, entry := range entries {
		if descriptor, err := strconv.Atoi(entry.Name()); err == nil {
			descriptors = append(descriptors, descriptor)
		}
	}
	return descriptors, nil
}

// CountDescriptors counts the open descriptors of this process and, on Linux, of its children.
func CountDescriptors() (int, error) {
	own, err := Descriptors()
	if err != nil {
		return 0, err
	}
	count := len(own)
	for _, pid := range Children(os.Getpid()) {
		child, err := lookUp(pid)
		if err != nil {
			continue // it has just been reaped
		}
		theirs, _ := child.FileDescriptors()
		count += len(theirs)
	}
	return count, nil
}
