package awake_test

import (
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/awake"
)

func TestAFunctionIsCalledAfterItsDelayUnlessItIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		calls := make(chan time.Duration, 2)
		call := func() { calls <- time.Since(began) }
		awake.AfterFunc(time.Second, call)()
		defer awake.AfterFunc(time.Minute, call)()
		NewWithT(t).Expect(<-calls).To(Equal(time.Minute))
	})
}

// stoppingConn stands still for an hour in its first write, as if the process had been stopped there.
type stoppingConn struct {
	net.Conn
	hasStopped bool
}

func (c *stoppingConn) Write(data []byte) (int, error) {
	if !c.hasStopped {
		c.hasStopped = true
		time.Sleep(time.Hour)
	}
	return c.Conn.Write(data)
}

func TestAWriteTimesOutOnlyByTheTimeThatItWasAwake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		near, far := net.Pipe()
		read := make([]byte, 4)
		go func() {
			time.Sleep(time.Hour + time.Second)
			_, _ = io.ReadFull(far, read)
		}()
		g.Expect(awake.Write(&stoppingConn{Conn: near}, time.Minute, []byte("ab"), nil, []byte("cd"))).To(Succeed())
		synctest.Wait()
		g.Expect(read).To(BeEquivalentTo("abcd"))

		began := time.Now()
		g.Expect(awake.Write(near, time.Minute, read)).To(MatchError(os.ErrDeadlineExceeded))
		g.Expect(time.Since(began)).To(Equal(time.Minute))
	})
}
