package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

// sampleRequests returns a request of every kind, in which no field is zero and neighbouring integers differ.
func sampleRequests() []Request {
	var requests []Request
	for kind := op(0); kind <= lastOp; kind++ {
		zero := readRequest(&fieldReader{}, kind)
		sample := reflect.New(reflect.TypeOf(zero)).Elem()
		fill(sample, new(int64))
		requests = append(requests, sample.Interface().(Request))
	}
	return requests
}

func fill(value reflect.Value, counter *int64) {
	*counter++
	if isEnum := value.CanInt() && value.Type().PkgPath() == reflect.TypeFor[Mode]().PkgPath(); isEnum {
		value.SetInt(1)
		return
	}
	switch value.Kind() {
	case reflect.Struct:
		for i := range value.NumField() {
			fill(value.Field(i), counter)
		}
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		fill(value.Index(0), counter)
		fill(value.Index(1), counter)
	case reflect.String:
		value.SetString(fmt.Sprint("text ", *counter))
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Int, reflect.Int64:
		value.SetInt(-*counter)
	default:
		value.SetUint(uint64(*counter))
	}
}

func TestEveryRequestArrivesAsItWasSent(t *testing.T) {
	g := NewWithT(t)
	var sent []Envelope
	var frames []byte
	for i, request := range sampleRequests() {
		sent = append(sent, Envelope{Request: request, Thread: int64(i), Site: fmt.Sprint("train.c:", i)})
		frames = AppendRequest(frames, sent[i])
	}
	decoder := NewDecoder(iotest.OneByteReader(bytes.NewReader(frames)))
	var received []Envelope
	for range sent {
		envelope, err := decoder.Request()
		g.Expect(err).NotTo(HaveOccurred())
		received = append(received, envelope)
	}
	g.Expect(received).To(Equal(sent))
	g.Expect(decoder.Request()).Error().To(MatchError(io.EOF))
}

func TestLargeFramesAndRawBytesStayInStep(t *testing.T) {
	g := NewWithT(t)
	group := Enqueue{}
	for i := range 2 * maxKnownTexts {
		group.Calls = append(group.Calls, Call{Comm: math.MaxUint64, Count: i, Site: fmt.Sprint("train.c:", i)})
	}
	write := Write{Target: Range{Buffer: 1, Size: 3}}
	frames := AppendRequest(nil, Envelope{Request: group})
	frames = AppendRequest(frames, Envelope{Request: write})
	frames = append(frames, "raw"...)
	frames = AppendRequest(frames, Envelope{Request: Goodbye{}, Site: strings.Repeat("x", MaxText+1)})

	decoder := NewDecoder(bytes.NewReader(frames))
	g.Expect(decoder.Request()).To(Equal(Envelope{Request: group}))
	g.Expect(decoder.Request()).To(Equal(Envelope{Request: write}))
	g.Expect(decoder.Buffered()).To(BeNumerically(">", 0))
	g.Expect(io.ReadAll(io.LimitReader(decoder, 3))).To(Equal([]byte("raw")))
	g.Expect(decoder.Request()).To(HaveField("Site", HaveLen(MaxText)))
}

func TestOnlyAnUnmappedCopyHasAPayload(t *testing.T) {
	eight := Range{Buffer: 1, Size: 8}
	for _, tc := range []struct {
		request                  Request
		afterRequest, afterReply int
	}{
		{request: Write{Target: eight}, afterRequest: 8},
		{request: Read{Source: eight}, afterReply: 8},
		{request: Write{Target: eight, Mapped: true}},
		{request: Read{Source: eight, Mapped: true}},
		{request: Write{Target: Range{Size: -1}}},
		{request: Fill{Target: eight, Size: 8}},
	} {
		afterRequest, afterReply := Payload(tc.request)
		NewWithT(t).Expect([]int{afterRequest, afterReply}).To(Equal([]int{tc.afterRequest, tc.afterReply}), "%#v", tc.request)
	}
}

func TestACallKeepsAllThatTheHubCannotKnow(t *testing.T) {
	var call Call
	fill(reflect.ValueOf(&call).Elem(), new(int64))
	NewWithT(t).Expect(call.With(call.ToCCL())).To(Equal(call))
}

func TestAReplyKeepsItsResultItsMessageAndItsKind(t *testing.T) {
	g := NewWithT(t)
	var result Result
	fill(reflect.ValueOf(&result).Elem(), new(int64))
	g.Expect(NewDecoder(bytes.NewReader(AppendReply(nil, Reply{Result: result}))).Reply()).To(Equal(Reply{Result: result}))

	for status := StatusOK + 1; status <= lastStatus; status++ {
		sent := ccl.Errorf(kinds[status], "the message")
		g.Expect(StatusOf(sent)).To(Equal(status), "a kind must come before those that include it")
		reply, err := NewDecoder(bytes.NewReader(AppendReply(nil, Reply{Err: sent}))).Reply()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(reply.Err).To(And(MatchError("the message"), MatchError(kinds[status])))
	}
	g.Expect(StatusOf(errors.New("of no kind"))).To(Equal(StatusBadRequest))
}

// frameOf returns a frame of the right size with these words.
func frameOf(words ...int64) []byte {
	frame := appendWord(nil, wordSize*len(words))
	for _, word := range words {
		frame = appendWord(frame, word)
	}
	return frame
}

// requestOf returns the frame of a request with no thread and no site.
func requestOf(kind op, fields ...int64) []byte {
	return frameOf(append([]int64{int64(kind), 0, 0}, fields...)...)
}

func TestABadFrameIsRefusedWithItsReason(t *testing.T) {
	for want, frame := range map[string][]byte{
		"the connection ended within a frame's size":                     {1, 2, 3},
		"its size is 1073741825 bytes, and the limit is 1073741824":      appendWord(nil, MaxFrame+1),
		"the connection ended after 0 of its 1073741824 bytes":           appendWord(nil, MaxFrame),
		"the connection ended after 12 of its 24 bytes":                  requestOf(opGoodbye)[:20],
		"it ends before the op":                                          frameOf(),
		fmt.Sprint("the op is -1, and must be from 0 to ", lastOp):       requestOf(-1),
		"the site has a length of 65537, and the limit is 65536":         frameOf(0, 0, MaxText+1),
		"the site has a length of 9, and only 8 bytes are left":          frameOf(0, 0, 9, 0),
		"it ends before SyncStream.Mode":                                 requestOf(opSyncStream, 1),
		"SyncStream.Mode is 3, and must be from 0 to 2":                  requestOf(opSyncStream, 1, 3),
		"Alloc.Share is 2, and must be from 0 to 1":                      requestOf(opAlloc, 0, 8, 2),
		"Fill.Value is 256, which is out of its range":                   requestOf(opFill, 1, 2, 0, 8, 8, 256),
		"Enqueue.Calls has a length of -1, and the limit is 1048576":     requestOf(opEnqueue, 0, 0, 0, 0, -1),
		"Enqueue.Calls has a length of 1000, and only 16 bytes are left": requestOf(opEnqueue, 0, 0, 0, 0, 1000, 0, 0),
		"8 bytes follow its last field":                                  requestOf(opGoodbye, 0),
	} {
		_, err := NewDecoder(bytes.NewReader(frame)).Request()
		NewWithT(t).Expect(err).To(And(MatchError(ErrBadFrame), MatchError("bad frame: "+want)))
	}
	_, err := NewDecoder(bytes.NewReader(frameOf(99))).Reply()
	NewWithT(t).Expect(err).To(MatchError(HavePrefix("bad frame: the status is 99")))
}

func TestTheSourcesOwnErrorIsNotABadFrame(t *testing.T) {
	broken := errors.New("connection reset")
	for _, arrived := range []int{0, 4, 12} {
		source := io.MultiReader(bytes.NewReader(requestOf(opGoodbye)[:arrived]), iotest.ErrReader(broken))
		NewWithT(t).Expect(NewDecoder(source).Reply()).Error().To(MatchError(broken))
	}
}

// allReduceOnTheWire returns a function that encodes and decodes what one all-reduce and its sync send each way.
func allReduceOnTheWire(tb testing.TB) func() {
	const site = "train_test.go:88"
	requests := []Envelope{
		{Request: Enqueue{Calls: []Call{{Comm: 1000, Stream: 1001, Count: 2, Site: site}}}},
		{Request: SyncStream{Stream: 1001, Mode: ModeBlockAlone}, Site: site},
	}
	var frame []byte
	var connection bytes.Reader
	decoder := NewDecoder(&connection)
	return func() {
		for _, request := range requests {
			frame = AppendRequest(frame[:0], request)
			connection.Reset(frame)
			if _, err := decoder.Request(); err != nil {
				tb.Fatal(err)
			}
			frame = AppendReply(frame[:0], Reply{})
			connection.Reset(frame)
			if _, err := decoder.Reply(); err != nil {
				tb.Fatal(err)
			}
		}
	}
}

func TestAnAllReduceAllocatesOnlyItsTwoRequestsAndItsCalls(t *testing.T) {
	NewWithT(t).Expect(testing.AllocsPerRun(100, allReduceOnTheWire(t))).To(BeNumerically("<=", 3))
}

func BenchmarkAllReduceOnTheWire(b *testing.B) {
	exchange := allReduceOnTheWire(b)
	b.ReportAllocs()
	for b.Loop() {
		exchange()
	}
}

// FuzzDecoder holds that any bytes are either refused as a bad frame, or are exactly what their decoded form encodes to.
func FuzzDecoder(f *testing.F) {
	for _, request := range sampleRequests() {
		f.Add(AppendRequest(nil, Envelope{Request: request, Site: "train.c:88"}))
	}
	f.Add(AppendReply(nil, Reply{Result: Result{Handle: 7}, Err: ErrNotReady}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) == 0 {
			return
		}
		envelope, err := NewDecoder(bytes.NewReader(data)).Request()
		if err != nil && !errors.Is(err, ErrBadFrame) {
			t.Fatalf("as a request: %v", err)
		}
		if err == nil && !bytes.HasPrefix(data, AppendRequest(nil, envelope)) {
			t.Fatalf("%#v has another encoding", envelope)
		}
		reply, err := NewDecoder(bytes.NewReader(data)).Reply()
		if err != nil && !errors.Is(err, ErrBadFrame) {
			t.Fatalf("as a reply: %v", err)
		}
		// The message of a success is dropped.
		if err == nil && reply.Err != nil && !bytes.HasPrefix(data, AppendReply(nil, reply)) {
			t.Fatalf("%#v has another encoding", reply)
		}
	})
}
