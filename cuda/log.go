//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"bytes"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcheck/allcheck/harness/ccl"
)

// libraryLog is NCCL's log in this process. NCCL has one destination for it, so that is a file in memory,
// from which the lines that the user asked for are passed on. It is safe for concurrent use.
type libraryLog struct {
	// file is the descriptor of the file in memory, and user is where the user's log goes.
	file    int
	user    *os.File
	request logRequest
	// chosenNetwork is the value of NCCL_NET.
	chosenNetwork string

	mu sync.Mutex
	// offset is the end of the last whole line that has been read, and freed is how much of the file has been given back.
	offset, freed int64
	buffer        []byte
	// entry is that of the last line that had a level.
	entry  logEntry
	reader choiceReader
	// warnings holds the latest ones, of warningCount in all.
	warnings     []string
	warningCount int
}

const (
	logBufferSize = 64 << 10
	keptWarnings  = 64
	// relayInterval is how far the user's log may lag behind while a call is under way.
	relayInterval = 100 * time.Millisecond
)

var processLog struct {
	sync.Once
	log *libraryLog
	err error
}

// captureLog returns the process's log. Its first call must come before the library has logged anything,
// and decides whether every collective is logged, which takes time.
func captureLog(everyCollective bool) (*libraryLog, error) {
	processLog.Do(func() { processLog.log, processLog.err = newLibraryLog(everyCollective) })
	return processLog.log, processLog.err
}

func newLibraryLog(everyCollective bool) (*libraryLog, error) {
	file, err := unix.MemfdCreate("nccl-log", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making a file for the library's log: %w", err)
	}
	request := readLogRequest()
	l := &libraryLog{file: file, user: request.destination(), request: request, chosenNetwork: ncclVariable("NCCL_NET"), buffer: make([]byte, logBufferSize)}
	needed := []string{"INIT", "ENV"}
	if everyCollective {
		needed = append(needed, tuningSubsystem)
	}
	level, subsystems := request.widened(needed)
	for name, value := range map[string]string{"NCCL_DEBUG": level, "NCCL_DEBUG_SUBSYS": subsystems, "NCCL_DEBUG_FILE": fmt.Sprint("/proc/self/fd/", file)} {
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	C.ac_copy_log_on_crash(C.int(file), C.int(l.user.Fd()))
	if !request.isEmpty() {
		go l.relay()
	}
	return l, nil
}

func (l *libraryLog) relay() {
	for range time.Tick(relayInterval) {
		l.countWarnings()
	}
}

// catchUp reads the lines that are new. The caller holds the lock.
func (l *libraryLog) catchUp() {
	for {
		size, _ := unix.Pread(l.file, l.buffer, l.offset) // it is a file of our own, in memory
		text := l.buffer[:max(size, 0)]
		if end := bytes.LastIndexByte(text, '\n'); end >= 0 {
			text = text[:end+1]
		} else if size < len(l.buffer) {
			return
		}
		l.take(text)
		l.offset += int64(len(text))
		C.ac_log_is_read_to(C.int64_t(l.offset))
		if l.offset-l.freed > logBufferSize {
			_ = unix.Fallocate(l.file, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, l.offset) // it only saves memory
			l.freed = l.offset
		}
	}
}

func (l *libraryLog) take(lines []byte) {
	var wanted []byte
	for line := range bytes.Lines(lines) {
		if entry, hasLevel := parseLogLine(string(line)); hasLevel {
			l.entry = entry
			l.reader.read(entry)
			if entry.level == "WARN" {
				l.warnings = append(l.warnings[max(len(l.warnings)-keptWarnings+1, 0):], entry.message)
				l.warningCount++
			}
		}
		if l.entry.level != "" && l.request.wants(l.entry) {
			wanted = append(wanted, line...)
		}
	}
	if len(wanted) > 0 {
		_, _ = l.user.Write(wanted) // NCCL too goes on when its log cannot be written
	}
}

// countWarnings brings the user's log up to date, and returns how many warnings there have been.
func (l *libraryLog) countWarnings() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	return l.warningCount
}

// warningsAfter returns the warnings that have followed the first so many.
func (l *libraryLog) warningsAfter(count int) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	newer := min(l.warningCount-count, len(l.warnings))
	return append([]string(nil), l.warnings[len(l.warnings)-newer:]...)
}

func (l *libraryLog) choices() ccl.Choices {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	return l.reader.snapshot(l.chosenNetwork)
}
