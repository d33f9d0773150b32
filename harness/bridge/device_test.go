package bridge

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kv"
)

const timeout = 30 * time.Second

var errDied = errors.New("the helper died")

// fakeHelper is the test's end of a device's socket.
type fakeHelper struct {
	net.Conn
	// heard has each line that the device has sent.
	heard chan string
}

// newFakeDevice returns a device on host memory that has all-reduce and split, and whose helper is the test.
func newFakeDevice(t *testing.T) (*device, fakeHelper) {
	ours, theirs := net.Pipe()
	fake := fakeHelper{Conn: theirs, heard: make(chan string, 16)}
	go func() {
		lines := bufio.NewScanner(theirs)
		for lines.Scan() {
			fake.heard <- lines.Text()
		}
	}()
	library := description{
		Name: "a library", Device: "CPU", Ordinal: -1, Split: true,
		Kinds: []string{"all-reduce"}, DTypes: map[string][]string{"float32": {"sum"}},
	}
	h := newHelper(ours, &kv.Store{}, timeout, func() error { return errDied })
	t.Cleanup(h.stop)
	return &device{helper: h, info: library.info(), memory: newHostMemory(ccl.Seat{}, torchLibrary)}, fake
}

// replyWith answers the next request, in the background, with the fields of a reply and then the bytes.
func (f fakeHelper) replyWith(fields, following string) {
	go func() {
		var request header
		_ = json.Unmarshal([]byte(<-f.heard), &request) // if it cannot, the id is wrong and the test fails
		fmt.Fprintf(f, "{\"reply\": {\"id\": %d, %s}}\n%s", request.ID, fields, following)
	}()
}

// ask sends a question, and returns the answer.
func (f fakeHelper) ask(fields string) string {
	fmt.Fprintf(f, "{\"question\": {\"id\": 9, %s}}\n", fields)
	return <-f.heard
}

func TestADeviceHasWhatItsLibraryDescribes(t *testing.T) {
	d, _ := newFakeDevice(t)
	g := NewWithT(t)
	g.Expect(d.Info()).To(And(HaveField("Hardware", false), HaveField("Location", ccl.Host), HaveField("Library", "a library")))
	g.Expect(d.Info().Require(ccl.AllReduce, ccl.Copy, ccl.Split, ccl.HostMemory, ccl.Reduction{DType: ccl.Float32, Op: ccl.Sum})).To(Succeed())
	g.Expect(d.Info().Require(ccl.Broadcast)).NotTo(Succeed())
	g.Expect(d.Info().Require(ccl.Reduction{DType: ccl.Float32, Op: ccl.Max})).NotTo(Succeed())
}

func TestRepliesBecomeResultsAndErrorsOfTheirKind(t *testing.T) {
	d, fake := newFakeDevice(t)
	g := NewWithT(t)
	fake.replyWith(`"result": {"handle": 4}`, "")
	buffer, err := d.Alloc(ccl.Local, 3)
	g.Expect(buffer, err).To(Equal(ccl.Buffer{Handle: 4, Size: 3, Location: ccl.Host}))

	data := make([]byte, 3)
	fake.replyWith(`"result": null`, "abc")
	g.Expect(d.Read(buffer, data)).To(Succeed())
	g.Expect(data).To(BeEquivalentTo("abc"))
	fake.replyWith(`"failure": {"kind": "remote", "message": "rank 1 has gone"}`, "")
	g.Expect(d.Read(buffer, data)).To(And(MatchError(ccl.ErrRemote), MatchError("rank 1 has gone")))

	fake.replyWith(`"result": {"handle": 5, "rank": 1, "size": 2}`, "")
	g.Expect(d.Split(t.Context(), ccl.Comm{}, 0, 0)).To(Equal(ccl.Comm{Handle: 5, Rank: 1, Size: 2}))
	fake.replyWith(`"failure": {"kind": "", "message": "it broke"}`, "")
	g.Expect(d.Abort(ccl.Comm{})).To(MatchError("it broke"))
	g.Expect(d.Close()).To(Succeed())
}

func TestADeviceRefusesSomeMistakesItself(t *testing.T) {
	d, fake := newFakeDevice(t)
	_, err := d.Alloc(ccl.Location(0), 1)
	expectFailure(t, "no-such-memory", err, ccl.ErrUnsupported)
	_, err = d.Alloc(ccl.Local, -1)
	expectFailure(t, "negative-size", err, ccl.ErrInvalidArgument)
	_, err = d.Alloc(ccl.Local, 1<<60)
	expectFailure(t, "out-of-memory", err, ccl.ErrOutOfMemory)
	_, err = d.Connect(t.Context(), ccl.UniqueID{}, 2, 2)
	expectFailure(t, "no-such-rank", err, ccl.ErrInvalidArgument)
	NewWithT(t).Expect(fake.heard).To(BeEmpty())
}

func TestAWaitEndsAtTheTimeoutOrWithItsContext(t *testing.T) {
	var timedOut, interrupted error
	synctest.Test(t, func(t *testing.T) {
		d, _ := newFakeDevice(t)
		g := NewWithT(t)
		start := time.Now()
		timedOut = d.Sync(t.Context(), ccl.Stream{})
		g.Expect(time.Since(start)).To(Equal(timeout))

		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(errors.New("another rank has failed"))
		interrupted = d.Sync(ctx, ccl.Stream{})
		g.Expect(d.Close()).To(Succeed(), "the helper was still there")
	})
	expectFailure(t, "sync-times-out", timedOut, ccl.ErrTimeout)
	expectFailure(t, "sync-interrupted", interrupted, ccl.ErrTimeout)
}

func TestGivingUpOnAReadEndsTheHelper(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _ := newFakeDevice(t)
		g := NewWithT(t)
		g.Expect(d.Read(ccl.Buffer{Handle: 1, Size: 1}, make([]byte, 1))).To(MatchError(ccl.ErrTimeout))
		g.Expect(d.Close()).To(MatchError(errDied))
	})
}

func TestAHelperThatMakesNoSenseIsEnded(t *testing.T) {
	for _, line := range []string{"nonsense", "{}", `{"reply": {"id": 99}}`} {
		d, fake := newFakeDevice(t)
		fmt.Fprintln(fake, line)
		NewWithT(t).Expect(d.Sync(t.Context(), ccl.Stream{})).To(MatchError(errDied), line)
	}
}

func TestAHelperUsesTheRanksStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, fake := newFakeDevice(t)
		g := NewWithT(t)
		g.Expect(fake.ask(`"store": "set", "key": "k", "value": "YQ=="`)).To(MatchJSON(`{"op": "answer", "id": 9, "value": null, "error": ""}`))
		g.Expect(fake.ask(`"store": "get", "key": "k"`)).To(MatchJSON(`{"op": "answer", "id": 9, "value": "YQ==", "error": ""}`))
		start := time.Now()
		g.Expect(fake.ask(`"store": "get", "key": "never"`)).To(ContainSubstring(`"error":"waiting for key \"never\"`))
		g.Expect(time.Since(start)).To(Equal(timeout))
	})
}
