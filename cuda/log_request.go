package cuda

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
)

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

// The levels that the binding treats specially.
const (
	levelVersion = "VERSION"
	levelWarn    = "WARN"
	levelInfo    = "INFO"
	levelTrace   = "TRACE"
)

// logLevels are all of NCCL's. Each includes those before it.
var logLevels = []string{levelVersion, levelWarn, "ATTN", levelInfo, "ABORT", levelTrace}

// includes reports whether the user has asked for lines of the level.
func (r logRequest) includes(level string) bool {
	return slices.Index(logLevels, r.level) >= slices.Index(logLevels, level) || slices.Contains(r.moreLevels, level)
}

// isEmpty reports whether the user has asked for no log at all.
func (r logRequest) isEmpty() bool { return !slices.ContainsFunc(logLevels, r.includes) }

// tuningSubsystem has a line for every collective.
const tuningSubsystem = "TUNING"

// parseSubsystems reads a value of NCCL_DEBUG_SUBSYS. One that starts with ^ is inverted: it lists those to leave out.
func parseSubsystems(value string) (names []string, isInverted bool) {
	list, isInverted := strings.CutPrefix(value, "^")
	return splitList(list), isInverted
}

func (r logRequest) includesTuning() bool {
	names, isInverted := parseSubsystems(r.subsystems)
	isListed := slices.Contains(names, tuningSubsystem) || slices.Contains(names, "ALL")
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
	level = levelInfo
	if slices.Index(logLevels, r.level) > slices.Index(logLevels, levelInfo) {
		level = r.level
	}
	if !r.includes(levelInfo) && !r.includes(levelTrace) { // only those levels have subsystems
		return level, strings.Join(needed, ",")
	}
	const byDefault = "INIT,BOOTSTRAP,ENV"
	listed, isInverted := parseSubsystems(cmp.Or(r.subsystems, byDefault))
	others := slices.DeleteFunc(listed, func(name string) bool { return slices.Contains(needed, name) })
	switch {
	case !isInverted:
		return level, strings.Join(slices.Concat(others, needed), ",")
	case slices.Contains(others, "ALL"): // the user has left out every one
		return level, strings.Join(needed, ",")
	case len(others) == 0: // the user has left out only what is needed
		return level, "ALL"
	default:
		return level, "^" + strings.Join(others, ",")
	}
}

// destination opens where the user's log goes. Like NCCL, it takes stdout if no file is named or the file cannot be written.
// Unlike NCCL it appends, since ranks may share the name, and a run starts its ranks more than once.
func (r logRequest) destination() *os.File {
	if r.file == "" || !r.includes(levelWarn) {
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
