package hub

import (
	"context"
	"syscall"
)

// sharedFrom is the size from which mapping a buffer is quicker than sending its bytes.
const sharedFrom = 64 << 10

// sharing gives the flags of a mapping. A buffer past eagerUpTo costs nothing until it is used.
func sharing(size int64) int {
	const eagerUpTo = 64 << 20
	if size <= eagerUpTo {
		return syscall.MAP_SHARED | populate
	}
	return syscall.MAP_SHARED
}

// mappingLink reads and writes large buffers through memory that it shares with the hub.
// From another host no descriptor arrives, and the bytes go over the socket.
type mappingLink struct {
	socket *socketLink
	mapped map[int64][]byte
	// unsynced holds the streams that may have calls pending. While there is none, the hub could object to no access.
	unsynced map[uint64]bool
}

func (l *mappingLink) Do(ctx context.Context, request Request) (Values, error) {
	handle := request.Args[0]
	switch request.Op {
	case OpAlloc:
		return l.alloc(ctx, request)
	case OpRead, OpWrite:
		if data, offset := l.mapped[handle], request.Args[1]; data != nil && offset >= 0 && offset <= int64(len(data)-len(request.Data)) {
			return l.access(ctx, request, data[offset:])
		}
	case OpEnqueue:
		for i := range request.Calls {
			l.unsynced[request.Calls[i].Stream.Handle] = true
		}
	}
	values, err := l.socket.do(ctx, request)
	switch {
	case err == nil && request.Op == OpSync:
		delete(l.unsynced, uint64(handle))
	case err == nil && request.Op == OpFree:
		l.unmap(handle)
	}
	return values, err
}

func (l *mappingLink) alloc(ctx context.Context, request Request) (Values, error) {
	size := request.Args[1]
	if size >= sharedFrom {
		request.Args[2] = 1
	}
	values, err := l.socket.do(ctx, request)
	if fd := l.socket.passed; fd >= 0 {
		if data, err := syscall.Mmap(fd, 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE, sharing(size)); err == nil {
			l.mapped[values[0]] = data
		}
		_, l.socket.passed = syscall.Close(fd), -1
	}
	return values, err
}

func (l *mappingLink) access(ctx context.Context, request Request, window []byte) (Values, error) {
	if request.Args[3] = 1; len(l.unsynced) > 0 {
		if _, err := l.socket.do(ctx, request); err != nil {
			return Values{}, err
		}
	}
	request.copy(window)
	return Values{}, nil
}

func (l *mappingLink) unmap(handle int64) {
	if data := l.mapped[handle]; data != nil {
		_ = syscall.Munmap(data)
		delete(l.mapped, handle)
	}
}

func (l *mappingLink) Close() error {
	for handle := range l.mapped {
		l.unmap(handle)
	}
	return l.socket.conn.Close()
}
