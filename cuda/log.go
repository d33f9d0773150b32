//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcheck/allcheck/harness/ccl"
)

// libraryLog is NCCL's log in this process. NCCL has one destination for it, so that is a file in memory,
// from which the lines that the user asked for are passed on. It is safe for concurrent use.
type libraryLog struct {
	// file is the descriptor of the file in memory, and userLog is where the lines of the user's request go.
	file    int
	userLog *os.File
	request logRequest
	// chosenNetwork is the value of NCCL_NET.
	chosenNetwork string

	mu sync.Mutex
	// offset is the end of the last whole line that has been read, and freed is how much of the file has been given back.
	offset, freed int64
	buffer        []byte
	// lastEntry is that of the last line that had a level. Lines that have none continue it.
	lastEntry logEntry
	reader    choiceReader
	// warnings holds the latest ones, of warningCount in all.
	warnings     []string
	warningCount int
}

const (
	logBufferSize = 64 << 10
	keptWarnings  = 64
)

var processLog struct {
	sync.Once
	log *libraryLog
	err error
}

// captureLog returns the process's log. Its first call must come before the library has logged anything,
// and decides whether every collective is logged, which takes time, and how often the user's log is brought up to date.
func captureLog(everyCollective bool, relayInterval time.Duration) (*libraryLog, error) {
	processLog.Do(func() { processLog.log, processLog.err = newLibraryLog(everyCollective, relayInterval) })
	return processLog.log, processLog.err
}

func newLibraryLog(everyCollective bool, relayInterval time.Duration) (*libraryLog, error) {
	file, err := unix.MemfdCreate("nccl-log", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making a file for the library's log: %w", err)
	}
	request := readLogRequest()
	l := &libraryLog{
		file:          file,
		userLog:       request.destination(),
		request:       request,
		chosenNetwork: ncclVariable("NCCL_NET"),
		buffer:        make([]byte, logBufferSize),
	}
	if err := l.redirect(everyCollective); err != nil {
		return nil, err
	}
	C.ac_copy_log_on_crash(C.int(file), C.int(l.userLog.Fd()))
	if !request.isEmpty() {
		go l.relay(relayInterval)
	}
	return l, nil
}

// redirect sets the variables that have NCCL log to the file in memory, with all that the user and the binding need.
func (l *libraryLog) redirect(everyCollective bool) error {
	needed := []string{"INIT", "ENV"}
	if everyCollective {
		needed = append(needed, tuningSubsystem)
	}
	level, subsystems := l.request.widened(needed)
	variables := map[string]string{
		"NCCL_DEBUG":        level,
		"NCCL_DEBUG_SUBSYS": subsystems,
		"NCCL_DEBUG_FILE":   fmt.Sprint("/proc/self/fd/", l.file),
	}
	for name, value := range variables {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

// relay keeps the user's log up to date for as long as the process lives, even while a call hangs.
func (l *libraryLog) relay(interval time.Duration) {
	for range time.Tick(interval) {
		l.flush()
	}
}

// catchUp reads the lines that are new. The caller holds the lock.
func (l *libraryLog) catchUp() {
	for {
		lines := l.nextLines()
		if len(lines) == 0 {
			return
		}
		l.handleLines(lines)
		l.offset += int64(len(lines))
		C.ac_log_is_read_to(C.int64_t(l.offset))
		if l.offset-l.freed > logBufferSize {
			_ = unix.Fallocate(l.file, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, l.offset) // it only saves memory
			l.freed = l.offset
		}
	}
}

// nextLines returns as many whole lines after the offset as the buffer holds, or part of one that is longer than that.
func (l *libraryLog) nextLines() []byte {
	size, _ := unix.Pread(l.file, l.buffer, l.offset) // it is a file of our own, in memory
	text := l.buffer[:max(size, 0)]
	end := bytes.LastIndexByte(text, '\n') + 1
	if end == 0 && len(text) == len(l.buffer) {
		return text
	}
	return text[:end]
}

// handleLines takes the library's choices and warnings from the lines, and passes on those that the user asked for.
func (l *libraryLog) handleLines(lines []byte) {
	var wanted []byte
	for line := range bytes.Lines(lines) {
		if entry, hasLevel := parseLogLine(string(line)); hasLevel {
			l.noteEntry(entry)
		}
		if l.lastEntry.level != "" && l.request.wants(l.lastEntry) {
			wanted = append(wanted, line...)
		}
	}
	if len(wanted) > 0 {
		_, _ = l.userLog.Write(wanted) // NCCL too goes on when its log cannot be written
	}
}

func (l *libraryLog) noteEntry(entry logEntry) {
	l.lastEntry = entry
	l.reader.read(entry)
	if entry.level != levelWarn {
		return
	}
	l.warningCount++
	l.warnings = append(l.warnings, entry.message)
	if len(l.warnings) > keptWarnings {
		l.warnings = l.warnings[1:]
	}
}

// flush brings the user's log up to date, as do all the methods that follow.
func (l *libraryLog) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
}

// countWarnings returns how many warnings there have been.
func (l *libraryLog) countWarnings() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	return l.warningCount
}

// warningsAfter returns the warnings that have followed the first so many, or as many of those as are kept.
func (l *libraryLog) warningsAfter(count int) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	newer := min(l.warningCount-count, len(l.warnings))
	return slices.Clone(l.warnings[len(l.warnings)-newer:])
}

// choices is [ccl.Extras.Choices].
func (l *libraryLog) choices() ccl.Choices {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	return l.reader.snapshot(l.chosenNetwork)
}
