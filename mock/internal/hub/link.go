package hub

import "context"

// Link is a session seen from the client. Over a socket, it carries one request at a time.
type Link interface {
	// Do sends a request and returns its reply. If ctx ends first, a wait is answered with an [ccl.ErrTimeout].
	Do(ctx context.Context, request Request) (Values, error)
	// Close ends the session, as the exit of a process would.
	Close() error
}

// Link returns a client within this process. Unlike a socket, it takes requests from several goroutines at once.
func (h *Hub) Link() Link { return &directLink{first: &session{hub: h}} }

type directLink struct {
	// first holds the client. Each later request has a session of its own.
	first *session
}

func (l *directLink) Do(ctx context.Context, request Request) (Values, error) {
	s, woken := l.first, make(chan reply, 1)
	if request.Op != OpHello {
		s = &session{hub: s.hub, client: s.client, wake: func(r reply) { woken <- r }}
	}
	result, answered := s.handle(request)
	if !answered {
		select {
		case result = <-woken:
		case <-ctx.Done():
			s.handle(Request{Op: OpCancel})
			result = <-woken
		}
	}
	request.copy(result.window)
	return result.values, result.err
}

func (l *directLink) Close() error {
	l.first.close()
	return nil
}
