package proc

import (
	"crypto/rand"
	"errors"
	"net"
	"os"
	"syscall"
)

// SocketPair returns a connection to a child that is yet to start, and the file to hand to that child in [os/exec.Cmd.ExtraFiles].
// No other child inherits either end. The caller closes the file once the child has started.
func SocketPair() (ours net.Conn, theirs *os.File, err error) {
	descriptors, err := closeOnExecPair()
	if err != nil {
		return nil, nil, err
	}
	theirs = os.NewFile(uintptr(descriptors[1]), "socket")
	ours, err = SocketAt(descriptors[0])
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

func closeOnExecPair() ([2]int, error) {
	// Not every system has SOCK_CLOEXEC, so the lock keeps a fork from coming between the calls.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	descriptors, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return descriptors, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(descriptors[0])
	syscall.CloseOnExec(descriptors[1])
	return descriptors, nil
}

// SocketAt turns a descriptor, such as an inherited end of a [SocketPair], into a connection that no child inherits.
// It closes the descriptor, even if it fails.
func SocketAt(descriptor int) (net.Conn, error) {
	file := os.NewFile(uintptr(descriptor), "socket")
	defer file.Close()
	return net.FileConn(file)
}

// ReadQueued returns what a socket holds now, and waits for nothing more, whatever its read deadline.
// It stops at more than any socket holds, in case the other end goes on writing.
func ReadQueued(conn net.Conn) []byte {
	const most = 32 << 20
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil
	}
	var queued []byte
	chunk := make([]byte, 64<<10)
	_ = raw.Control(func(descriptor uintptr) { // it fails only once the socket is closed
		for len(queued) < most {
			n, err := syscall.Read(int(descriptor), chunk)
			if errors.Is(err, syscall.EINTR) {
				continue
			}
			if n <= 0 {
				return
			}
			queued = append(queued, chunk[:n]...)
		}
	})
	return queued
}

// SocketAddress is the address on this host of the Unix socket with a name. On Linux the socket is abstract, so no file can be
// left behind. It has no permissions either: both ends must ask [Peer] who is at the other.
func SocketAddress(name string) string { return socketAddress(name) }

// ListenPrivate listens at the [SocketAddress] whose name is the prefix and then random letters.
// The caller must ask [Peer] about every connection that it accepts.
func ListenPrivate(prefix string) (*net.UnixListener, error) {
	return net.ListenUnix("unix", &net.UnixAddr{Name: SocketAddress(prefix + rand.Text())})
}

// Peer returns the process at the other end of a Unix socket, and whether that runs as this process's user.
// The pid is 0 on systems other than Linux. If the kernel does not say who the peer is, it is not the owner.
func Peer(conn *net.UnixConn) (pid int, isOwner bool) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, false
	}
	var uid int
	var refusal error
	err = raw.Control(func(descriptor uintptr) {
		pid, uid, refusal = peerCredentials(int(descriptor))
	})
	if err != nil || refusal != nil {
		return 0, false
	}
	return pid, uid == os.Geteuid()
}

// IsSocket reports whether the descriptor is open, and is a socket.
func IsSocket(descriptor int) bool {
	_, err := syscall.Getsockname(descriptor)
	return err == nil
}
