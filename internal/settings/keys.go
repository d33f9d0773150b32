package settings

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allcheck/allcheck/fixtures"
)

// Auto is the value of a list that allcheck fills in itself.
const Auto = "auto"

// Key is one setting.
type Key struct {
	Name, Default, Help string
	// IsSwitch marks a value that is true or false.
	IsSwitch       bool
	isList, isPath bool
	// isSearched marks a path for which a bare name is looked up, and not taken as relative.
	isSearched bool
	// isMap marks a list of NAME=VALUE, which YAML may give as a mapping.
	isMap bool
	// check returns the usual spelling of a value, or of one item of a list.
	check func(string) (string, error)
}

// Keys lists every setting.
var Keys = append([]Key{
	{Name: "backends", Default: Auto, Help: "backends to test; each one named must run", isList: true, check: lowerCase},
	{Name: "ranks", Default: Auto, Help: "world sizes", isList: true, check: wholeNumber(1, fixtures.MaxRanks)},
	{Name: "level", Default: "quick", Help: "quick or full", check: oneOf("quick", "full")},
	{Name: "label-filter", Help: "run only the specs whose labels match this Ginkgo filter"},
	{Name: "focus", Help: "run only the specs whose text matches this regular expression", check: pattern},
	{Name: "seed", Help: "seed of all inputs (default: random, and printed)", check: wholeNumber(0, 1<<63-1)},
	{Name: "calls", Help: "calls to make in place of those of each sweep, as a failure's replay command gives them"},
	{Name: "soak", Help: "how long to go on making random calls (default: 10s at level full, otherwise not at all)", check: duration},
	{Name: knownFailures, Help: "specs that are expected to fail, as PATTERN=REASON", check: knownFailure},
	{Name: "expect.gpus", Help: "GPUs that each host must have", check: wholeNumber(0, fixtures.MaxRanks)},
	{Name: "timeout", Default: "30s", Help: "how long a rank may make no progress", check: duration},
	{Name: "init-timeout", Help: "how long a rank may take to open its device, to form a communicator, or in a first call on one " +
		"(default: on GPUs, 3m and 0.5s for each rank; otherwise the timeout)", check: duration},
	{Name: "fail-on-known-defects", Default: "false", Help: "fail on a known defect of the library too", IsSwitch: true, check: boolean},
	{Name: "sysfs", Default: "/sys", Help: "where the host's sysfs is, for a container that mounts it elsewhere", isPath: true},
	{Name: "report-dir", Help: "folder for report.json, junit.xml and report.html", isPath: true},
	{Name: "no-blame", Default: "false", Help: "do not rerun a failure on subgroups to find the culprit", IsSwitch: true, check: boolean},
	{Name: "launcher", Default: Auto, Help: "whose variables make the copies one job: auto, none, " + strings.Join(fixtures.Launchers(), ", "),
		check: oneOf(append(fixtures.Launchers(), Auto, "none")...)},
	{Name: "coordinator", Help: "host:port of the first task (default: from the launcher, the port from the job's id)", check: hostAndPort},
	{Name: "job-size", Help: "how many copies were started, where the launcher does not say", check: wholeNumber(1, fixtures.MaxTasks)},
	{Name: "job-id", Help: "what tells this job from others (default: the launcher's)", check: shortText},
	{Name: "join-timeout", Help: "how long the copies wait for each other to start (default: the timeout)", check: duration},
	{Name: "python", Default: "python3", Help: "interpreter for the backends that run in Python", isPath: true, isSearched: true},
	{Name: "torch.device", Help: "device type for torch:NAME and nixl, such as cpu, cuda or xpu (default: the backend's first)", check: identifier},
	{Name: "torch.import", Help: "Python module to import first, which registers a backend with torch", check: identifier},
	{Name: "nccl.library", Help: "path of any library with NCCL's ABI (default: searched for)", isPath: true, isSearched: true},
	{Name: "nccl.share-gpus", Default: "false", Help: "let ranks share a GPU, over sockets, when there are too few", IsSwitch: true, check: boolean},
	{Name: "mock.fault", Help: "a fault to inject, such as bitflip:rank=2, or an unhealthy state for a mock GPU, such as ecc:gpu=1"},
	{Name: "mock.devices", Default: "8", Help: "GPUs on each mock host", check: wholeNumber(1, fixtures.MaxRanks)},
}, bandwidthKeys...)

// Variable is the key's name in the environment.
func (k Key) Variable() string {
	return "ALLCHECK_" + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(k.Name))
}

func keyNamed(name string) (Key, bool) {
	i := slices.IndexFunc(Keys, func(k Key) bool { return k.Name == name })
	if i < 0 {
		return Key{}, false
	}
	return Keys[i], true
}

func keyNames() []string {
	names := make([]string, len(Keys))
	for i, key := range Keys {
		names[i] = key.Name
	}
	return names
}

func lowerCase(text string) (string, error) { return strings.ToLower(text), nil }

func wholeNumber(least, most int64) func(string) (string, error) {
	return func(text string) (string, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < least || n > most {
			return "", fmt.Errorf("want a whole number from %d to %d, not %q", least, most, text)
		}
		return strconv.FormatInt(n, 10), nil
	}
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if lower := strings.ToLower(text); slices.Contains(choices, lower) {
			return lower, nil
		}
		return "", errors.New(unknown("value", text, choices))
	}
}

var dottedName = regexp.MustCompile(`^[\pL_][\pL\d_]*(\.[\pL_][\pL\d_]*)*$`)

func identifier(text string) (string, error) {
	if !dottedName.MatchString(text) {
		return "", fmt.Errorf("%q is not a name as Python has them", text)
	}
	return text, nil
}

var hostName = regexp.MustCompile(`^[\w][\w.-]{0,252}$`)

// hostAndPort also takes a host alone.
func hostAndPort(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), "1"
	}
	_, addressErr := netip.ParseAddr(host)
	if _, err := wholeNumber(1, 65535)(port); err != nil || addressErr != nil && !hostName.MatchString(host) {
		return "", fmt.Errorf(`want a host, or a host and a port as in "node1:29400", not %q`, text)
	}
	return text, nil
}

func shortText(text string) (string, error) {
	if len(text) > 200 {
		return "", fmt.Errorf("%d bytes is over the limit of 200", len(text))
	}
	return text, nil
}

func boolean(text string) (string, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return "true", nil
	case "false", "no", "off", "0":
		return "false", nil
	default:
		return "", fmt.Errorf("want true or false, not %q", text)
	}
}

func pattern(text string) (string, error) {
	_, err := regexp.Compile(text)
	return text, err
}

const maxTimeout = 7 * 24 * time.Hour

var numberAndUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?)(ms|s|m|h|$)`)

func duration(text string) (string, error) {
	compact := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	d, err := time.ParseDuration(compact)
	if err == nil && (d < time.Millisecond || d > maxTimeout) {
		return "", fmt.Errorf("want a duration from 1ms to %.0fh, not %q", maxTimeout.Hours(), text)
	}
	if err == nil {
		return d.String(), nil
	}
	if parts := numberAndUnit.FindStringSubmatch(compact); parts != nil {
		unit := parts[2]
		if unit == "" {
			unit = "s"
		} else if strings.Contains(compact, "mil") {
			unit = "ms"
		}
		return "", fmt.Errorf("%q is not a duration; did you mean %q?", text, parts[1]+unit)
	}
	return "", fmt.Errorf(`%q is not a duration such as "30s" or "2m"`, text)
}
