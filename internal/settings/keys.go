package settings

import (
	"math"
	"slices"
	"strings"
)

// Key describes one setting.
type Key struct {
	// Name is the key in ginkgo.yml, with a dot after its section.
	Name string
	// Default is the text of the value that holds until the user gives one, or "" if there is none.
	Default string
	Help    string
	// IsPerRun marks a setting that belongs to one run, which a command that replays a failure must leave out.
	IsPerRun bool
	// IsForPrograms marks a setting that only "allcheck mock" acts on.
	IsForPrograms bool

	value value
}

// Keys lists every setting, in the order of the help text.
var Keys = new(Settings).keys()

// launchers repeats package fixtures, which the backends that read settings have no need of. A test holds them equal.
var launchers = []string{"torchrun", "openmpi", "mpich", "slurm", "kubernetes"}

// keys is the table of settings, with each entry bound to its field of s.
func (s *Settings) keys() []Key {
	return slices.Concat(s.runKeys(), s.jobSizeKeys(), s.expectKeys(), s.benchKeys(), s.groupKeys(), s.burnKeys())
}

func (s *Settings) runKeys() []Key {
	return []Key{{
		Name: "backends", Default: Auto, value: list(&s.Backends, lowerCase),
		Help: "backends to test; each one named must run",
	}, {
		Name: "ranks", Default: Auto, value: list(&s.Ranks, wholeNumber(1, maxRanks)),
		Help: "world sizes",
	}, {
		Name: "level", Default: "quick", value: single(&s.Level, oneOf(Quick, Full)),
		Help: "quick or full",
	}, {
		Name: "label-filter", value: single(&s.LabelFilter, labelFilter),
		Help: "run only the specs whose labels match this Ginkgo filter",
	}, {
		Name: "focus", IsPerRun: true, value: single(&s.Focus, pattern),
		Help: "run only the specs whose text matches this regular expression",
	}, {
		Name: "seed", value: single(&s.Seed, optional(wholeNumber[int64](0, math.MaxInt64))),
		Help: "seed of all inputs (default: random, and printed)",
	}, {
		Name: "calls", value: single(&s.Calls, anyText),
		Help: "calls to make in place of those of each sweep, as a failure's replay command gives them",
	}, {
		Name: "soak", value: single(&s.Soak, duration),
		Help: "how long to go on making random calls (default: 10s at level full, otherwise not at all)",
	}, {
		Name: "known-failures", IsPerRun: true, value: knownFailureList(&s.KnownFailures),
		Help: "specs that are expected to fail, as PATTERN=REASON",
	}, {
		Name: "timeout", Default: "30s", value: single(&s.Timeout, duration),
		Help: "how long a rank may make no progress",
	}, {
		Name: "deadline", value: single(&s.Deadline, duration),
		Help: "the longest that the whole run may take, reports included (default: none)",
	}, {
		Name: "init-timeout", value: single(&s.InitTimeout, duration),
		Help: "how long a rank may take to open its device, to form a communicator, or in a first call on one " +
			"(default: on GPUs, 3m and up to 0.5s for each rank; otherwise the timeout)",
	}, {
		Name: "fail-on-known-defects", Default: "false", value: onOff(&s.FailOnKnownDefects),
		Help: "fail on a known defect of the library too",
	}, {
		Name: "sysfs", Default: "/sys", value: path(&s.Sysfs),
		Help: "where the host's sysfs is, for a container that mounts it elsewhere",
	}, {
		Name: "report-dir", IsPerRun: true, value: path(&s.ReportDir),
		Help: "folder for report.json, junit.xml and report.html",
	}, {
		Name: "metrics-file", IsPerRun: true, value: path(&s.MetricsFile),
		Help: "file for the run's metrics, such as allcheck.prom in the folder of node_exporter's textfile collector",
	}, {
		Name: "no-blame", Default: "false", value: onOff(&s.NoBlame),
		Help: "do not rerun a failure on subgroups to find the culprit",
	}, {
		Name: "launcher", Default: Auto, value: single(&s.Launcher, oneOf(slices.Concat(launchers, []string{Auto, NoLauncher})...)),
		Help: "whose variables make the copies one job: auto, none, " + strings.Join(launchers, ", "),
	}, {
		Name: "coordinator", IsPerRun: true, value: single(&s.Coordinator, hostAndPort),
		Help: "host:port of the first task (default: from the launcher, the port from the job's id)",
	}, {
		Name: "job-size", IsPerRun: true, value: single(&s.JobSize, wholeNumber(1, maxTasks)),
		Help: "how many copies were started, where the launcher does not say",
	}, {
		Name: "job-id", IsPerRun: true, value: single(&s.JobID, shortText),
		Help: "what tells this job from others (default: the launcher's)",
	}, {
		Name: "join-timeout", value: single(&s.JoinTimeout, duration),
		Help: "how long the copies wait for each other to start (default: the timeout)",
	}, {
		Name: "python", Default: "python3", value: pathOrName(&s.Python),
		Help: "interpreter for the backends that run in Python",
	}, {
		Name: "torch.device", value: single(&s.Torch.Device, pythonName),
		Help: "device type for torch:NAME and nixl, such as cpu, cuda or xpu (default: the backend's first)",
	}, {
		Name: "torch.import", value: single(&s.Torch.Import, pythonName),
		Help: "Python module to import first, which registers a backend with torch",
	}, {
		Name: "nccl.library", value: pathOrName(&s.NCCL.Library),
		Help: "path of any library with NCCL's ABI (default: searched for)",
	}, {
		Name: "nccl.share-gpus", Default: "false", value: onOff(&s.NCCL.ShareGPUs),
		Help: "let ranks share a GPU, over sockets, when there are too few",
	}, {
		Name: "mock.fault", value: single(&s.Mock.Fault, anyText),
		Help: "a fault to inject, such as bitflip:rank=2, or an unhealthy state for a mock GPU, such as ecc:gpu=1",
	}, {
		Name: "mock.devices", Default: "8", value: single(&s.Mock.Devices, wholeNumber(1, maxMockGPUs)),
		Help: "GPUs on each mock host",
	}, {
		Name: "skip-kernels", Default: "false", IsForPrograms: true, value: onOff(&s.Mock.SkipKernels),
		Help: "accept kernel launches without running them: communication is checked, and data is not",
	}, {
		Name: "allow-overlap", Default: "false", IsForPrograms: true, value: onOff(&s.Mock.AllowOverlap),
		Help: "list buffers that overlap within a call or a group, but do not fail for them",
	}, {
		Name: "plain-torch", Default: "false", IsForPrograms: true, value: onOff(&s.Mock.PlainTorch),
		Help: "leave PyTorch as it is, so that its CUDA build calls the mock's CUDA and NCCL, and computes nothing",
	}, {
		Name: "allow-queries-only", Default: "false", IsForPrograms: true, value: onOff(&s.Mock.AllowQueriesOnly),
		Help: "pass a program that means to do no more than ask about versions and devices",
	}}
}

// Variable is the key's name in the environment.
func (k Key) Variable() string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(k.Flag(), "-", "_"))
}

// Flag is the key's name on the command line, without the dashes.
func (k Key) Flag() string { return strings.ReplaceAll(k.Name, ".", "-") }

// IsSwitch reports whether the value is true or false, so that its flag needs no argument.
func (k Key) IsSwitch() bool { return k.value.shape == switchShape }

// Choices lists the words that the value may be, for a shell to complete. It is nil for a value that is not one of a few words.
func (k Key) Choices() []string { return k.value.choices }

// KeyOf returns the key of a field, which is given by its address within s, as in s.KeyOf(&s.Bench.Iters).
// It panics for any other address.
func (s *Settings) KeyOf(field any) Key {
	for _, key := range s.keys() {
		if key.value.field == field {
			return key
		}
	}
	panic("settings: not the address of a setting in this struct")
}
