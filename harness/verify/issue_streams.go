package verify

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// The numbers of the streams that only captures use. A step's own is never negative.
const (
	captureStream = -1
	forkStream    = -2
)

// ensureStream makes the stream with the number, unless there is one.
func (r *Runner) ensureStream(number int) error {
	if _, isMade := r.streams[number]; isMade || number == 0 {
		return nil
	}
	stream, err := r.device.NewStream()
	if err != nil {
		return err
	}
	r.streams[number] = stream
	return nil
}

// stream returns a stream that has been made.
func (r *Runner) stream(number int) ccl.Stream {
	if number == 0 {
		return r.rank.Stream()
	}
	return r.streams[number]
}

// useStream returns the stream that the call runs on, and notes that it is to be synced.
func (in *issuer) useStream(c *placedCall) (ccl.Stream, error) {
	stream, err := in.streamOf(c)
	if err == nil {
		in.noteBusy(stream)
	}
	return stream, err
}

func (in *issuer) streamOf(c *placedCall) (ccl.Stream, error) {
	switch {
	case c.Mode.has(OnDefaultStream):
		return in.extras.Threads.DefaultStream()
	case c.Mode.has(OnThreadStream):
		return in.extras.Threads.ThreadStream()
	case !c.Mode.has(OnNewStream):
		return in.stream(c.Stream), nil
	}
	if stream, isMade := in.newStreams[c.index]; isMade {
		return stream, nil
	}
	stream, err := in.device.NewStream()
	if err == nil {
		put(&in.newStreams, c.index, stream)
	}
	return stream, err
}

func (in *issuer) noteBusy(stream ccl.Stream) {
	if !slices.Contains(in.busy, stream) {
		in.busy = append(in.busy, stream)
	}
}

// syncStreams waits for all the calls that have been issued.
func (in *issuer) syncStreams() error {
	for _, stream := range in.busy {
		if err := in.device.Sync(in.rank.Context(), stream); err != nil {
			return err
		}
	}
	in.busy = in.busy[:0]
	return nil
}
