//go:build !linux

package hub

import (
	"net"
	"time"
)

func linger(*net.UnixConn, time.Duration) {}

const populate = 0
