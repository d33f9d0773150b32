package worker

import (
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/proc"
)

// maxDials is how many connections are being made at a time.
const maxDials = 256

// reach connects to each other process of the job, and says which it could not. It sends nothing, and reads nothing.
func (w *Worker) reach(reach *protocol.Reach, done *protocol.Done) error {
	addresses, err := w.exchangeAddresses(reach.Address)
	if err != nil {
		return err
	}
	done.Unreached = make([]string, len(addresses))
	shortages := make([]error, len(addresses))
	var dialling sync.WaitGroup
	slots := make(chan struct{}, maxDials)
	for peer, address := range addresses {
		if peer == w.connection.Rank() {
			continue
		}
		slots <- struct{}{}
		dialling.Go(func() {
			defer func() { <-slots }()
			err := w.dial(string(address), reach)
			if proc.ShortageOf(err) != nil {
				shortages[peer] = err
			} else if err != nil {
				done.Unreached[peer] = err.Error()
			}
		})
	}
	dialling.Wait()
	return errors.Join(shortages...)
}

// exchangeAddresses listens on the host's address until the process ends, and returns where each of the job's processes does.
func (w *Worker) exchangeAddresses(host string) ([][]byte, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.Close()
		}
	}()
	keys := make([]string, w.connection.Size())
	for peer := range keys {
		keys[peer] = fmt.Sprint("reach/", peer)
	}
	if err := w.connection.Set(w.ctx, keys[w.connection.Rank()], []byte(listener.Addr().String())); err != nil {
		return nil, err
	}
	return w.connection.Get(w.ctx, keys...)
}

func (w *Worker) dial(address string, reach *protocol.Reach) error {
	silence := fmt.Errorf("no answer from %s in %s", address, reach.Timeout)
	ctx, cancel := awake.WithTimeout(w.ctx, reach.Timeout, silence)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	switch {
	case err == nil:
		return conn.Close()
	case ctx.Err() != nil:
		return silence
	default:
		return err
	}
}
