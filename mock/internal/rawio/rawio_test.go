package rawio

import (
	"io"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/onsi/gomega"
	"golang.org/x/sys/unix"
)

// socketPair returns two connected sockets that do not block. The caller must close both.
func socketPair(g gomega.Gomega) (sender, receiver int) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	g.Expect(err).To(gomega.Succeed())
	for _, end := range ends {
		g.Expect(unix.SetNonblock(end, true)).To(gomega.Succeed())
	}
	return ends[0], ends[1]
}

func TestASocketNeverBlocksAndPassesADescriptor(t *testing.T) {
	g := gomega.NewWithT(t)
	sender, receiver := socketPair(g)
	defer unix.Close(receiver)
	data := make([]byte, 8<<20)
	g.Expect(Linger(receiver, 0)).To(gomega.BeFalse())
	_, _, err := Receive(receiver, data)
	g.Expect(err).To(gomega.MatchError(ErrWouldBlock))

	g.Expect(unix.Sendmsg(sender, []byte("x"), unix.UnixRights(int(os.Stderr.Fd())), nil, 0)).To(gomega.Succeed())
	n, passed, err := Receive(receiver, data)
	g.Expect(err).To(gomega.Succeed())
	g.Expect(data[:n]).To(gomega.Equal([]byte("x")))
	g.Expect(unix.Close(passed)).To(gomega.Succeed())

	g.Expect(Send(sender, data)).To(gomega.And(gomega.BeNumerically(">", 0), gomega.BeNumerically("<", len(data))))
	g.Expect(Send(sender, data)).To(gomega.BeZero())
	g.Expect(unix.Close(sender)).To(gomega.Succeed())
	for err == nil {
		_, passed, err = Receive(receiver, data)
		g.Expect(passed).To(gomega.Equal(NoDescriptor))
	}
	g.Expect(err).To(gomega.MatchError(io.EOF))
}

func TestAwaitReturnsAtItsEventOrItsLimit(t *testing.T) {
	g := gomega.NewWithT(t)
	sender, receiver := socketPair(g)
	defer unix.Close(receiver)
	data := make([]byte, 8<<20)
	// awaitDuring runs the action while it waits.
	awaitDuring := func(socket int, event Event, action func()) error {
		ended := make(chan error)
		go func() { ended <- Await(socket, event, time.Minute) }()
		g.Consistently(ended, 5*time.Millisecond).ShouldNot(gomega.Receive())
		action()
		return <-ended
	}
	fill := func() { g.Expect(Send(sender, data)).To(gomega.BeNumerically(">", 0)) }
	drain := func() {
		var err error
		for err == nil {
			_, _, err = Receive(receiver, data)
		}
		g.Expect(err).To(gomega.MatchError(ErrWouldBlock))
	}

	g.Expect(Await(receiver, Readable, time.Millisecond)).To(gomega.MatchError(os.ErrDeadlineExceeded))
	g.Expect(awaitDuring(receiver, Readable, fill)).To(gomega.Succeed())
	g.Expect(Await(receiver, Readable, time.Minute)).To(gomega.Succeed(), "what has arrived already counts")
	g.Expect(Await(sender, Writable, time.Millisecond)).To(gomega.MatchError(os.ErrDeadlineExceeded))
	g.Expect(awaitDuring(sender, Writable, drain)).To(gomega.Succeed())
	g.Expect(awaitDuring(receiver, Readable, func() { g.Expect(unix.Close(sender)).To(gomega.Succeed()) })).To(gomega.Succeed())
}

func TestASpinnerRestsOnlyAfterWastingItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 100 * time.Microsecond
		g := gomega.NewWithT(t)
		var spinner Spinner
		lookThatTakes := func(d time.Duration, isReadable bool) func() bool {
			return func() bool {
				time.Sleep(d)
				return isReadable
			}
		}
		quick := lookThatTakes(limit/10, true)
		for wasted, look := range map[time.Duration]func() bool{
			limit:            lookThatTakes(limit/10, false),
			time.Millisecond: lookThatTakes(time.Millisecond, true),
		} {
			g.Expect(spinner.spin(limit, quick)).To(gomega.BeTrue())
			spinner.spin(limit, look)
			time.Sleep(spinRest*wasted - time.Nanosecond)
			g.Expect(spinner.spin(limit, quick)).To(gomega.BeFalse())
			time.Sleep(time.Nanosecond)
			g.Expect(spinner.spin(limit, quick)).To(gomega.BeTrue())
		}
	})
}
