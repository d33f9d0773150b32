package model

import "slices"

// Work is something that takes too long for a step: arithmetic, a copy, or getting or returning memory.
// Its bytes are its own from when it is output until its [WorkDone].
type Work struct {
	// run must touch nothing of the model's but what was set aside for it. done continues within the model.
	run  func(Allocator)
	done func()
	// clients are those whose memory it uses, and behind counts those of them that have earlier work.
	clients []*client
	behind  int
}

// Run does the work. It may be called on any goroutine, at the same time as steps and as other work.
func (w *Work) Run(allocator Allocator) { w.run(allocator) }

// Allocator is where device memory comes from. It must be safe for concurrent use.
type Allocator interface {
	// Allocate returns size bytes of any content, or a [ccl.ErrOutOfMemory]. With share, it tries for memory that the
	// client can map too. The owner tells clients apart.
	Allocate(owner int64, size int, share bool) (Memory, error)
}

// Memory is the bytes of one buffer.
type Memory interface {
	// Bytes is valid until Release.
	Bytes() []byte
	// Release is called once, as work, when nothing uses the bytes any more.
	Release()
}

// addWork puts the work behind that which its clients already have. A client may be listed more than once.
func (m *Model) addWork(w *Work, clients ...*client) {
	m.inFlight++
	w.clients = clients[:0]
	for _, c := range clients {
		if c.isBusy() && c.work[len(c.work)-1] == w {
			continue
		}
		if c.isBusy() {
			w.behind++
		}
		c.work = append(c.work, w)
		w.clients = append(w.clients, c)
	}
	if w.behind == 0 {
		m.output.Work = append(m.output.Work, w)
	}
}

// finishWork goes on with whatever waited for the work: its own calls first, then the operations
// behind those, and last the requests of the clients that are left with no work.
func (m *Model) finishWork(w *Work) {
	m.inFlight--
	m.progress++
	for _, c := range w.clients {
		c.work = dropFirst(c.work)
		if !c.isBusy() {
			continue
		}
		next := c.work[0]
		next.behind--
		if next.behind == 0 {
			m.output.Work = append(m.output.Work, next)
		}
	}
	if w.done != nil {
		w.done()
	}
	m.startRunnable()
	for _, c := range w.clients {
		for len(c.onIdle) > 0 && !c.isBusy() {
			resume := c.onIdle[0]
			c.onIdle = dropFirst(c.onIdle)
			resume()
			m.startRunnable()
		}
	}
}

func (c *client) isBusy() bool { return len(c.work) > 0 }

// whenIdle calls resume once the client, which must be busy, has no work.
func (c *client) whenIdle(resume func()) { c.onIdle = append(c.onIdle, resume) }

// dropFirst takes the head off a queue in constant time. A queue that never holds more than one item keeps its array.
func dropFirst[T any](queue []T) []T {
	if len(queue) == 1 {
		return slices.Delete(queue, 0, 1)
	}
	clear(queue[:1])
	return queue[1:]
}
