package model

import (
	"slices"

	"github.com/allcheck/allcheck/mock/internal/wire"
)

func (conn *connection) syncStream(request wire.SyncStream, site string) Reply {
	act := action{name: "sync", site: site}
	target, err := find[*stream](conn.client, request.Stream, "stream", act)
	if err != nil {
		return replyWith(err)
	}
	if target.kind == wire.StreamDefault {
		return conn.syncStreams(append(target.implicitPeers(), target), request.Mode, act)
	}
	return conn.syncStreams([]*stream{target}, request.Mode, act)
}

func (conn *connection) syncDevice(request wire.SyncDevice, site string) Reply {
	var streams []*stream
	for _, s := range conn.client.unsynced {
		if s.device.location == request.GPU && !s.isOfFramework {
			streams = append(streams, s)
		}
	}
	return conn.syncStreams(streams, request.Mode, action{name: "sync", site: site})
}

func (conn *connection) syncFramework() Reply {
	streams := slices.DeleteFunc(slices.Clone(conn.client.unsynced), func(s *stream) bool { return !s.isOfFramework })
	return conn.syncStreams(streams, wire.ModeBlockAlone, action{name: "wait at its exit"})
}

// syncStreams waits for what is in the streams now. It answers with the gravest of their failures, and clears them all.
func (conn *connection) syncStreams(streams []*stream, mode wire.Mode, act action) Reply {
	ends := make([]point, len(streams))
	for i, s := range streams {
		ends[i] = s.end()
	}
	finish := func() Reply {
		var err error
		for _, end := range ends {
			end.markSynced()
			err = graverFailure(err, end.stream.err)
			end.stream.err = nil
		}
		return replyWith(err)
	}
	return conn.await(lastOfAll(streams, mode), mode, wait{action: act, finish: finish})
}

// lastOfAll returns an operation that is done when all that is in the streams now is, or nil if that is so already.
// For a poll, any one that is not done serves, and leaves nothing behind in the graph.
func lastOfAll(streams []*stream, mode wire.Mode) *operation {
	pending := make([]*operation, 0, 1)
	for _, s := range streams {
		if !s.last.isDone() {
			pending = append(pending, s.last)
		}
	}
	if len(pending) > 0 && (len(pending) == 1 || mode == wire.ModePoll) {
		return pending[0]
	}
	return afterAll(pending)
}
