package pool_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/plan"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/harness/internal/worker"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/timing"
)

// The tests run under testing/synctest, with the product's own timing.
var graces = timing.Default().Driver

const timeout = 30 * time.Second

// scenario is a pool of real workers that are goroutines, on a library that does nothing but meet in Sync.
type scenario struct {
	// body is the only one. The default passes.
	body func(p *process, s *worker.Session)
	// library is called as each of its functions begins, and its error is that function's.
	library func(ctx context.Context, p *process, function string) error
	// survey, if set, makes the backend one with GPUs.
	survey func(p *process) (ccl.Inventory, error)
	// hosts, if set, are those of a launcher's tasks.
	hosts       []string
	initTimeout time.Duration
	// outline is the ranks' spec tree. The default is the driver's.
	outline []string
}

var driverOutline = []string{`Container "ops"`, `It "sums"`}

// harness is a scenario's pool, and what the test can see of it.
type harness struct {
	*pool.Pool
	scenario
	t      *testing.T
	tasks  protocol.Tasks
	output strings.Builder

	mu   sync.Mutex
	jobs []*job
}

// open must be called within a synctest bubble.
func (sc scenario) open(t *testing.T) *harness {
	h := &harness{scenario: sc, t: t, tasks: protocol.Tasks{All: []fixtures.Task{{Host: "node0"}}}}
	if sc.hosts != nil {
		h.tasks = protocol.Tasks{Launched: true}
		for number, host := range sc.hosts {
			h.tasks.All = append(h.tasks.All, fixtures.Task{Number: number, Host: host})
		}
	}
	s := settings.Default()
	s.Timeout = timeout
	s.InitTimeout = sc.initTimeout
	h.Pool = pool.New(pool.Options{
		Config:   protocol.Config{Settings: s},
		Backends: h.backends(nil),
		Tasks:    h.tasks,
		Spawn:    h.spawn,
		Timing:   graces,
	})
	h.SetOutput(&h.output)
	t.Cleanup(func() {
		_ = h.Close(context.Background())
		NewWithT(t).Expect(h.liveJobs()).To(BeZero(), "jobs that outlived the pool")
	})
	return h
}

func (h *harness) request(size int) pool.Request {
	world := protocol.World{Backend: "fake", Size: size, OnGPUs: h.survey != nil}
	return pool.Request{World: world, Places: plan.PlacesWithoutGPUs(h.tasks, size), Outline: driverOutline}
}

// run starts the ranks if need be, and runs the body on them.
func (h *harness) run(size int) (pool.Outcome, error) {
	group, err := h.Get(h.t.Context(), h.request(size))
	if err != nil {
		return pool.Outcome{}, err
	}
	return group.Run(h.t.Context(), pool.Invocation{})
}

func (h *harness) liveJobs() (live int) {
	for _, j := range h.jobs {
		if j.ctx.Err() == nil {
			live++
		}
	}
	return live
}

func (h *harness) backends(p *process) []ccl.Backend {
	backend := ccl.Backend{Name: "fake", Open: func(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
		p.seat = seat
		d := &device{harness: h, process: p}
		return d, d.enter(ctx, "open")
	}}
	if h.survey != nil {
		backend.Survey = func(ccl.Settings) (ccl.Inventory, error) { return h.survey(p) }
	}
	return []ccl.Backend{backend}
}

func (h *harness) spawn(_ context.Context, options fixtures.Options) (pool.Job, error) {
	j := &job{events: make(chan fixtures.Event, 1<<12), env: options.Env}
	j.ctx, j.cancel = context.WithCancel(context.Background())
	for rank := range options.Ranks {
		p := &process{Store: &j.store, job: j, rank: rank, size: options.Ranks, inbox: make(chan []byte, 8)}
		j.processes = append(j.processes, p)
		w := worker.New(p, h.backends(p), func(protocol.World, protocol.Config) worker.Tree { return h.tree(p) })
		go func() { _ = w.Serve() }()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.jobs = append(h.jobs, j)
	return j, nil
}

func (h *harness) tree(p *process) worker.Tree {
	body := func(s *worker.Session, _ []byte) []byte {
		if h.body != nil {
			h.body(p, s)
		}
		return []byte{byte(s.Comm.Rank)}
	}
	if h.outline != nil {
		return worker.Tree{Bodies: []worker.Body{body}, Outline: h.outline}
	}
	return worker.Tree{Bodies: []worker.Body{body}, Outline: driverOutline}
}

// job is a [pool.Job] in memory.
type job struct {
	ctx       context.Context
	cancel    context.CancelFunc
	env       []string
	processes []*process
	events    chan fixtures.Event
	store     kv.Store
}

func (j *job) Send(rank int, message []byte) error {
	j.processes[rank].inbox <- message
	return nil
}

func (j *job) Output(rank int) string {
	p := j.processes[rank]
	p.mu.Lock()
	defer p.mu.Unlock()
	output := p.output
	p.output = ""
	return output
}

func (j *job) Events() <-chan fixtures.Event { return j.events }
func (j *job) Forget(prefix string)          { j.store.Forget(prefix) }

func (j *job) Close() error {
	j.cancel()
	return nil
}

// process is a [worker.Connection] in memory, with the ways in which a real process can go wrong.
type process struct {
	ccl.Store
	job        *job
	rank, size int
	inbox      chan []byte
	seat       ccl.Seat

	mu     sync.Mutex
	output string
	silent bool
}

func (p *process) Rank() int       { return p.rank }
func (p *process) Size() int       { return p.size }
func (p *process) Service() string { return "" }

func (p *process) Send(message []byte) error {
	p.emit(fixtures.Event{Rank: p.rank, Message: message})
	return nil
}

func (p *process) Receive(context.Context) ([]byte, error) {
	select {
	case message := <-p.inbox:
		return message, nil
	case <-p.job.ctx.Done():
		return nil, errors.New("killed")
	}
}

func (p *process) emit(event fixtures.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.silent && p.job.ctx.Err() == nil {
		p.job.events <- event
	}
}

func (p *process) print(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.output += text
}

// sleep heeds no interrupt.
func (p *process) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-p.job.ctx.Done():
		runtime.Goexit()
	}
}

func (p *process) hang() { p.sleep(1000 * time.Hour) }

// freeze is SIGSTOP.
func (p *process) freeze() {
	p.mu.Lock()
	p.silent = true
	p.mu.Unlock()
	p.hang()
}

func (p *process) exit(exit fixtures.Exit) {
	p.emit(fixtures.Event{Rank: p.rank, Exit: &exit})
	p.freeze()
}

// device has only what the worker and the tests call.
type device struct {
	ccl.Device
	harness *harness
	process *process
	syncs   int
}

func (d *device) enter(ctx context.Context, function string) error {
	if d.harness.library == nil {
		return nil
	}
	return d.harness.library(ctx, d.process, function)
}

func (d *device) Info() ccl.Info {
	rank := d.process.seat.Rank
	capabilities := ccl.Capabilities{}.Add(ccl.Barrier)
	if rank == 0 {
		capabilities.Add(ccl.Split)
	}
	return ccl.Info{
		Name:         "H100",
		UUID:         fmt.Sprint("GPU-", rank),
		Location:     ccl.Location(rank),
		Library:      "libfake 1.0 from /lib/libfake.so",
		Capabilities: capabilities,
	}
}

func (d *device) Connect(ctx context.Context, _ ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	return ccl.Comm{Handle: 1, Rank: rank, Size: size}, d.enter(ctx, "connect")
}

// Sync returns when every rank of the job has called it as often.
func (d *device) Sync(ctx context.Context, _ ccl.Stream) error {
	if err := d.enter(ctx, "sync"); err != nil {
		return err
	}
	d.syncs++
	keys := make([]string, d.process.size)
	for rank := range keys {
		keys[rank] = fmt.Sprint("sync/", d.syncs, "/", rank)
	}
	if err := d.process.Set(ctx, keys[d.process.rank], nil); err != nil {
		return err
	}
	if _, err := d.process.Get(ctx, keys...); err != nil {
		return errors.New("the library aborted the call")
	}
	return nil
}

func (d *device) Alloc(_ ccl.Location, size int) (ccl.Buffer, error) {
	return ccl.Buffer{Handle: 1, Size: size}, d.enter(context.Background(), "alloc")
}

func (d *device) Enqueue(ctx context.Context, _ ...ccl.Call) error { return d.enter(ctx, "enqueue") }
func (d *device) Close() error                                     { return d.enter(context.Background(), "close") }
func (d *device) Destroy(ctx context.Context, _ ccl.Comm) error    { return d.enter(ctx, "destroy") }
func (*device) Extras() ccl.Extras                                 { return ccl.Extras{} }
func (*device) NewID() (ccl.UniqueID, error)                       { return ccl.UniqueID{}, nil }
func (*device) NewStream() (ccl.Stream, error)                     { return ccl.Stream{Handle: 1}, nil }
func (*device) DestroyStream(ccl.Stream) error                     { return nil }

func barrier(s *worker.Session) {
	err := s.Device.Enqueue(s.Context, ccl.Call{Kind: ccl.Barrier, Comm: s.Comm, Stream: s.Stream})
	if err == nil {
		err = s.Device.Sync(s.Context, s.Stream)
	}
	if err != nil {
		s.Fail(err.Error())
	}
}

// onRank1 is a body in which one rank misbehaves after a barrier, while the others wait for it in a second.
func onRank1(misbehave func(*process, *worker.Session)) func(*process, *worker.Session) {
	return func(p *process, s *worker.Session) {
		barrier(s)
		if s.Seat.Rank == 1 {
			misbehave(p, s)
		}
		barrier(s)
	}
}

// inRank1s is a library in which one rank's function misbehaves.
func inRank1s(function string, misbehave func(*process) error) func(context.Context, *process, string) error {
	return func(_ context.Context, p *process, called string) error {
		if called == function && p.seat.Rank == 1 {
			return misbehave(p)
		}
		return nil
	}
}

func hangs(p *process) error {
	p.hang()
	return nil
}

func crashes(p *process) error { //nolint:unparam // it stands for a function of the library
	p.exit(fixtures.Exit{Code: -1, Signal: syscall.SIGSEGV})
	return nil
}

func failureOf(t *testing.T, err error) *diagnose.Failure {
	t.Helper()
	failure, ok := errors.AsType[*diagnose.Failure](err)
	if !ok {
		t.Fatalf("want a failure on the ranks, got %v", err)
	}
	return failure
}

var (
	frames     = regexp.MustCompile(`(?m)(^ +\S+\.go:\d+  \S+\n?)+`)
	lineNumber = regexp.MustCompile(`\.go:\d+`)
)

// expectGolden leaves out the line numbers and the frames, which any edit would change.
func expectGolden(t *testing.T, name string, err error) {
	t.Helper()
	text := cmp.Or(err, errors.New("no error")).Error()
	text = frames.ReplaceAllString(text, "      (frames)\n")
	text = lineNumber.ReplaceAllString(text, ".go:N")
	golden.Failure(t, strings.ReplaceAll(name, " ", "-"), strings.TrimSpace(text))
}
