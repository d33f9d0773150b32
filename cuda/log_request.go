package cuda

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// ncclVariable returns what NCCL will take a variable to be: its value in the environment, or else in NCCL's own settings files.
func ncclVariable(name string) string {
	if value, isSet := os.LookupEnv(name); isSet {
		return value
	}
	home := ""
	if current, err := user.Current(); err == nil {
		home = current.HomeDir
	}
	for _, file := range []string{cmp.Or(os.Getenv("NCCL_CONF_FILE"), filepath.Join(home, ".nccl.conf")), "/etc/nccl.conf"} {
		text, _ := os.ReadFile(file) // most machines have neither
		for line := range strings.Lines(string(text)) {
			if value, found := strings.CutPrefix(line, name+"="); found {
				return strings.TrimSpace(value)
			}
		}
	}
	return ""
}

// logRequest is the log that the user has asked NCCL for.
type logRequest struct {
	// level, subsystems and file are the values of NCCL_DEBUG, NCCL_DEBUG_SUBSYS and NCCL_DEBUG_FILE.
	level, subsystems, file string
	// moreLevels is NCCL_DEBUG_LEVELS, by which NCCL 2.32 adds single levels to the first.
	moreLevels []string
}

func readLogRequest() logRequest {
	return logRequest{
		level:      strings.ToUpper(ncclVariable("NCCL_DEBUG")),
		subsystems: strings.ToUpper(ncclVariable("NCCL_DEBUG_SUBSYS")),
		file:       ncclVariable("NCCL_DEBUG_FILE"),
		moreLevels: splitList(strings.ToUpper(ncclVariable("NCCL_DEBUG_LEVELS"))),
	}
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// logLevels are NCCL's. Each includes those before it.
var logLevels = []string{"VERSION", "WARN", "ATTN", "INFO", "ABORT", "TRACE"}

func (r logRequest) includes(level string) bool {
	return slices.Index(logLevels, r.level) >= slices.Index(logLevels, level) || slices.Contains(r.moreLevels, level)
}

func (r logRequest) isEmpty() bool { return !slices.ContainsFunc(logLevels, r.includes) }

// tuningSubsystem has a line for every collective.
const tuningSubsystem = "TUNING"

func (r logRequest) includesTuning() bool {
	list, isInverted := strings.CutPrefix(r.subsystems, "^")
	isListed := slices.Contains(splitList(list), tuningSubsystem) || slices.Contains(splitList(list), "ALL")
	return isListed != isInverted
}

// wants reports whether NCCL would have logged the entry for the user, had it been left alone.
func (r logRequest) wants(entry logEntry) bool {
	switch {
	case entry.isVersion():
		return !r.isEmpty()
	case entry.isAboutTuningACall():
		return r.includes(entry.level) && r.includesTuning()
	default:
		return r.includes(entry.level)
	}
}

// widened returns values of NCCL_DEBUG and NCCL_DEBUG_SUBSYS that give all that the user asked for, and the needed subsystems too.
func (r logRequest) widened(needed []string) (level, subsystems string) {
	level = logLevels[max(slices.Index(logLevels, r.level), slices.Index(logLevels, "INFO"))]
	if !r.includes("INFO") && !r.includes("TRACE") {
		return level, strings.Join(needed, ",")
	}
	const byDefault = "INIT,BOOTSTRAP,ENV"
	list, isInverted := strings.CutPrefix(cmp.Or(r.subsystems, byDefault), "^")
	others := slices.DeleteFunc(splitList(list), func(name string) bool { return slices.Contains(needed, name) })
	switch {
	case !isInverted:
		return level, strings.Join(slices.Concat(others, needed), ",")
	case slices.Contains(others, "ALL"):
		return level, strings.Join(needed, ",")
	case len(others) == 0:
		return level, "ALL"
	default:
		return level, "^" + strings.Join(others, ",")
	}
}

// destination opens where the user's log goes. Like NCCL, it takes stdout if no file is named or the file cannot be written.
// Unlike NCCL it appends, since ranks may share the name, and a run starts its ranks more than once.
func (r logRequest) destination() *os.File {
	if r.file == "" || !r.includes("WARN") {
		return os.Stdout
	}
	host, _ := os.Hostname() // NCCL too goes on without one
	host, _, _ = strings.Cut(host, ".")
	name := strings.NewReplacer("%%", "%", "%h", host, "%p", strconv.Itoa(os.Getpid())).Replace(r.file)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return os.Stdout
	}
	return file
}
