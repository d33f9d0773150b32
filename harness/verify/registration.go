package verify

import (
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
)

// registrations are those of the whole arena. As in a framework, they stay for as long as the batches want them.
type registrations struct {
	// kind is Registered, InWindow, or 0 while there is none.
	kind Mode
	// comms are the communicators that have one, on any rank. own are this rank's.
	comms map[commKey]bool
	own   []ccl.Registration
}

// register leaves the arena registered as the batch's mode says, with each of its communicators.
// Every rank gets a [declinedError] if the library has declined that on any.
func (r *Runner) register(steps Program) error {
	kind := steps[0].Mode & (Registered | InWindow)
	if kind != r.registered.kind {
		if err := r.deregister(); err != nil {
			return err
		}
		r.registered = registrations{kind: kind, comms: map[commKey]bool{}}
	}
	if kind == 0 {
		return nil
	}
	for i := range steps {
		key := steps[i].commKeyOn(r.world.Size)
		if r.registered.comms[key] {
			continue
		}
		r.registered.comms[key] = true
		err := r.registerWith(r.comm(&steps[i]))
		if err := r.agreeOnDecline(err, "the library has declined to put memory "+kind.ways()[0].phrase); err != nil {
			return errors.Join(err, r.deregisterOwn())
		}
	}
	return nil
}

func (r *Runner) registerWith(comm ccl.Comm) error {
	if comm == (ccl.Comm{}) {
		return nil
	}
	var made ccl.Registration
	var err error
	if r.registered.kind == InWindow {
		made, err = r.extras.Registrations.RegisterWindow(r.rank.Context(), comm, r.arena)
	} else {
		made, err = r.extras.Registrations.Register(comm, r.arena)
	}
	if err == nil {
		r.registered.own = append(r.registered.own, made)
	}
	return err
}

// deregister ends all the registrations, if there are any. Every rank must call it: each waits until the others' calls are over too.
func (r *Runner) deregister() error {
	if r.registered.kind == 0 {
		return nil
	}
	if err := r.waitForAllRanks(); err != nil {
		return err
	}
	return r.deregisterOwn()
}

func (r *Runner) deregisterOwn() error {
	var failures []error
	for _, registration := range r.registered.own {
		failures = append(failures, r.extras.Registrations.Deregister(registration))
	}
	r.registered = registrations{}
	return errors.Join(failures...)
}
