package worker

import (
	"fmt"
	"net"
	"sync"

	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/proc"
)

// reach connects to its neighbours among the processes of the job, and says which it could not. It sends nothing, and reads nothing.
func (w *Worker) reach(reach *protocol.Reach, done *protocol.Done) error {
	neighbours := partition.Neighbours(w.connection.Rank(), w.connection.Size())
	addresses, err := w.exchangeAddresses(reach.Address, neighbours)
	if err != nil {
		return err
	}
	failures := make([]error, len(addresses))
	var dialling sync.WaitGroup
	for i, address := range addresses {
		dialling.Go(func() { failures[i] = w.dial(string(address), reach) })
	}
	dialling.Wait()

	done.Unreached = map[int]string{}
	for i, err := range failures {
		if proc.ShortageOf(err) != nil {
			return err
		}
		if err != nil {
			done.Unreached[neighbours[i]] = err.Error()
		}
	}
	return nil
}

// exchangeAddresses listens on the host's address until the process ends, and returns where each of the neighbours does.
func (w *Worker) exchangeAddresses(host string, neighbours []int) ([][]byte, error) {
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
	keyOf := func(process int) string { return fmt.Sprint("reach/", process) }
	keys := make([]string, len(neighbours))
	for i, neighbour := range neighbours {
		keys[i] = keyOf(neighbour)
	}
	if err := w.connection.Set(w.ctx, keyOf(w.connection.Rank()), []byte(listener.Addr().String())); err != nil {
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
