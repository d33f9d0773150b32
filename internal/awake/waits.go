package awake

import (
	"context"
	"errors"
	"net"
	"time"
)

// AfterFunc calls f on a goroutine of its own once this process has been awake for the delay, unless stop is called first.
func AfterFunc(delay time.Duration, f func()) (stop func()) {
	ctx, cancel := WithTimeout(context.Background(), delay, context.DeadlineExceeded)
	disarm := context.AfterFunc(ctx, f)
	return func() {
		disarm()
		cancel()
	}
}

// Write writes all of each part, or fails with the connection's timeout error once this process has been awake for the timeout.
// It sets the connection's write deadline. That must be one which a write can resume after, as those of TLS are not.
func Write(conn net.Conn, timeout time.Duration, parts ...[]byte) error {
	var clock Clock
	deadline := clock.Now().Add(timeout)
	for _, rest := range parts {
		for len(rest) > 0 {
			nap := clock.Nap(deadline)
			if err := conn.SetWriteDeadline(time.Now().Add(nap)); err != nil {
				return err
			}
			n, err := conn.Write(rest)
			rest = rest[n:]
			if err != nil && (nap == 0 || !isTimeout(err)) {
				return err
			}
		}
	}
	return nil
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}
