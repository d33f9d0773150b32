package mock

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// registrations is a device's [ccl.Registrations].
type registrations struct{ device *device }

func (r registrations) Register(comm ccl.Comm, buffer ccl.Buffer) (ccl.Registration, error) {
	handle, err := r.device.create(wire.Register{Comm: comm.Handle, Memory: wire.RangeOf(buffer)})
	if err != nil {
		return ccl.Registration{}, err
	}
	r.device.registered.put(handle, wire.Deregister{Comm: comm.Handle, Registration: handle})
	return ccl.Registration{Handle: handle}, nil
}

func (r registrations) RegisterWindow(ctx context.Context, comm ccl.Comm, buffer ccl.Buffer) (ccl.Registration, error) {
	d := r.device
	handle, err := d.create(wire.RegisterWindow{Comm: comm.Handle, Memory: wire.RangeOf(buffer), Symmetric: true})
	if err != nil {
		return ccl.Registration{}, err
	}
	if err := d.wait(ctx, wire.AwaitLaunch{Comm: comm.Handle, Mode: d.waitMode}); err != nil {
		return ccl.Registration{}, err
	}
	d.registered.put(handle, wire.Deregister{Comm: comm.Handle, Registration: handle, IsWindow: true})
	return ccl.Registration{Handle: handle}, nil
}

func (r registrations) Deregister(registration ccl.Registration) error {
	request, isLive := r.device.registered.get(registration.Handle)
	if !isLive {
		return ccl.Errorf(ccl.ErrInvalidArgument, "the registration has been ended, or never existed")
	}
	if err := r.device.do(request); err != nil {
		return err
	}
	r.device.registered.remove(registration.Handle)
	return nil
}
