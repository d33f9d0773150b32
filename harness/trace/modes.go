package trace

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Each type here is to one optional part of the contract what [recordedDevice] is to the device.

// recordModes replaces those of the extras that are set.
func (d recordedDevice) recordModes(extras *ccl.Extras) {
	if extras.Graphs != nil {
		extras.Graphs = recordedGraphs{graphs: extras.Graphs, recorder: d.recorder}
	}
	if extras.Registrations != nil {
		extras.Registrations = recordedRegistrations{registrations: extras.Registrations, recorder: d.recorder}
	}
	if extras.PreMuls != nil {
		extras.PreMuls = recordedPreMuls{preMuls: extras.PreMuls, recorder: d.recorder}
	}
	if extras.Comms != nil {
		extras.Comms = recordedComms{comms: extras.Comms, recorder: d.recorder}
	}
	if extras.LocalRanks != nil {
		extras.LocalRanks = recordedLocalRanks{ranks: extras.LocalRanks, device: d}
	}
}

type recordedGraphs struct {
	graphs   ccl.Graphs
	recorder *Recorder
}

// Capture counts as setting up, since a library may register the buffers of a graph, and connect for them.
func (g recordedGraphs) Capture(stream ccl.Stream, record func() error) (ccl.Graph, error) {
	site := g.recorder.enter(step{name: "capture", isSetUp: true})
	graph, err := g.graphs.Capture(stream, record)
	g.recorder.leaveCreating(resourceKey{kind: "graph", handle: graph.Handle}, Resource{What: "graph", Site: site}, err)
	return graph, err
}

func (g recordedGraphs) Launch(ctx context.Context, graph ccl.Graph, stream ccl.Stream) error {
	g.recorder.enter(step{name: "graph launch"})
	err := g.graphs.Launch(ctx, graph, stream)
	if err == nil {
		g.recorder.noteUnsynced(stream)
	}
	g.recorder.leave(err)
	return err
}

func (g recordedGraphs) Destroy(graph ccl.Graph) error {
	g.recorder.enter(step{name: "destroy graph"})
	err := g.graphs.Destroy(graph)
	g.recorder.leaveReleasing(resourceKey{kind: "graph", handle: graph.Handle}, err)
	return err
}

type recordedRegistrations struct {
	registrations ccl.Registrations
	recorder      *Recorder
}

func registrationKey(registration ccl.Registration) resourceKey {
	return resourceKey{kind: "registration", handle: registration.Handle}
}

func (r recordedRegistrations) Register(comm ccl.Comm, buffer ccl.Buffer) (ccl.Registration, error) {
	site := r.recorder.enter(step{name: "register", isSetUp: true})
	made, err := r.registrations.Register(comm, buffer)
	r.recorder.leaveCreating(registrationKey(made), Resource{What: "registration", Site: site}, err)
	return made, err
}

func (r recordedRegistrations) RegisterWindow(ctx context.Context, comm ccl.Comm, buffer ccl.Buffer) (ccl.Registration, error) {
	site := r.recorder.enter(step{name: "register window", isSetUp: true})
	made, err := r.registrations.RegisterWindow(ctx, comm, buffer)
	r.recorder.leaveCreating(registrationKey(made), Resource{What: "window", Site: site}, err)
	return made, err
}

func (r recordedRegistrations) Deregister(registration ccl.Registration) error {
	r.recorder.enter(step{name: "deregister"})
	err := r.registrations.Deregister(registration)
	r.recorder.leaveReleasing(registrationKey(registration), err)
	return err
}

type recordedPreMuls struct {
	preMuls  ccl.PreMuls
	recorder *Recorder
}

func preMulKey(preMul ccl.PreMul) resourceKey {
	return resourceKey{kind: "PreMul", handle: preMul.Handle}
}

func (p recordedPreMuls) FromHost(comm ccl.Comm, dtype ccl.DType, scalar []byte) (ccl.PreMul, error) {
	site := p.recorder.enter(step{name: "new PreMul"})
	made, err := p.preMuls.FromHost(comm, dtype, scalar)
	p.recorder.leaveCreating(preMulKey(made), Resource{What: "PreMul", Site: site}, err)
	return made, err
}

func (p recordedPreMuls) FromDevice(comm ccl.Comm, dtype ccl.DType, scalar ccl.Buffer) (ccl.PreMul, error) {
	site := p.recorder.enter(step{name: "new PreMul"})
	made, err := p.preMuls.FromDevice(comm, dtype, scalar)
	p.recorder.leaveCreating(preMulKey(made), Resource{What: "PreMul", Site: site}, err)
	return made, err
}

func (p recordedPreMuls) Destroy(preMul ccl.PreMul) error {
	p.recorder.enter(step{name: "destroy PreMul"})
	err := p.preMuls.Destroy(preMul)
	p.recorder.leaveReleasing(preMulKey(preMul), err)
	return err
}

type recordedComms struct {
	comms    ccl.Comms
	recorder *Recorder
}

func (c recordedComms) Connect(ctx context.Context, id ccl.UniqueID, rank, size int, config ccl.CommConfig) (ccl.Comm, error) {
	return c.recorder.form("connect", func() (ccl.Comm, error) { return c.comms.Connect(ctx, id, rank, size, config) })
}

func (c recordedComms) Split(ctx context.Context, parent ccl.Comm, color, key int, config ccl.CommConfig) (ccl.Comm, error) {
	return c.recorder.form("split", func() (ccl.Comm, error) { return c.comms.Split(ctx, parent, color, key, config) })
}

func (c recordedComms) Shrink(ctx context.Context, parent ccl.Comm, excluded []int) (ccl.Comm, error) {
	return c.recorder.form("shrink", func() (ccl.Comm, error) { return c.comms.Shrink(ctx, parent, excluded) })
}

// recordedLocalRanks counts the sides that one Connect makes as one resource, under the handle of the first.
type recordedLocalRanks struct {
	ranks  ccl.LocalRanks
	device recordedDevice
}

func (l recordedLocalRanks) Locate(uuid string) (ccl.Location, error) {
	l.device.recorder.enter(step{name: "opening another GPU", isSetUp: true})
	gpu, err := l.ranks.Locate(uuid)
	l.device.recorder.leave(err)
	return gpu, err
}

func (l recordedLocalRanks) NewStream(gpu ccl.Location) (ccl.Stream, error) {
	site := l.device.recorder.enter(step{name: "new stream"})
	stream, err := l.ranks.NewStream(gpu)
	l.device.recorder.leaveCreating(streamKey(stream), Resource{What: "stream", Site: site}, err)
	return stream, err
}

func (l recordedLocalRanks) Connect(ctx context.Context, id ccl.UniqueID, ranks []ccl.LocalRank, size int) (made []ccl.Comm, err error) {
	_, err = l.device.recorder.form("connect", func() (ccl.Comm, error) {
		made, err = l.ranks.Connect(ctx, id, ranks, size)
		return firstComm(made), err
	})
	return made, err
}

func (l recordedLocalRanks) Destroy(ctx context.Context, comms []ccl.Comm) error {
	l.device.recorder.enter(step{name: "destroy"})
	for _, comm := range comms {
		l.device.setUps.forget(comm)
	}
	err := l.ranks.Destroy(ctx, comms)
	l.device.recorder.leaveReleasing(commKey(firstComm(comms)), err)
	return err
}

func firstComm(comms []ccl.Comm) ccl.Comm {
	if len(comms) == 0 {
		return ccl.Comm{}
	}
	return comms[0]
}
