package cuda

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
)

// This file is the one place that reads NCCL's own words. They are those of releases 2.18 to 2.32.

// logEntry is one line of NCCL's log, without the host, process and source line that start it.
type logEntry struct{ level, message string }

// parseLogLine returns false for a line that has no level: an empty one, or the rest of a message of several lines.
func parseLogLine(line string) (logEntry, bool) {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, versionPrefix) {
		return logEntry{level: levelVersion, message: line}, true
	}
	_, rest, _ := strings.Cut(line, " NCCL ")
	level, message, _ := strings.Cut(rest, " ")
	if level == "CALL" {
		level = levelTrace
	}
	return logEntry{level: level, message: message}, slices.Contains(logLevels, level)
}

const versionPrefix = "NCCL version "

func (e logEntry) isVersion() bool { return strings.HasPrefix(e.message, versionPrefix) }

// isAboutTuningACall reports whether the line is one of those that the TUNING subsystem has for every collective.
func (e logEntry) isAboutTuningACall() bool {
	return strings.Contains(e.message, " Bytes -> ") || strings.HasPrefix(e.message, "Best tuning, ")
}

var (
	// Up to 2.23 the algorithm and the protocol are numbers: their places in the two lists below.
	algorithmLine = regexp.MustCompile(`Bytes -> Algo (\S+) proto (\S+)`)
	algorithms    = []string{"Tree", "Ring", "CollNetDirect", "CollNetChain", "NVLS", "NVLSTree", "PAT"}
	protocols     = []string{"LL", "LL128", "Simple"}

	// transportLine is logged for each connection to another rank.
	transportLine = regexp.MustCompile(`^(?:Channel|CollNet) .* via (\w+(?:/[A-Za-z][\w ]*)?)`)
	// The count of CollNet channels is no sign of a switch: it is logged on machines that have none.
	switchLine = regexp.MustCompile(` [1-9]\d* nvls channels|NCCL_COLLNET_ENABLE set by environment to 1|via COLLNET/`)
	// rdmaLine is what NCCL says as it tries the networks that it prefers to sockets.
	rdmaLine = regexp.MustCompile(`NET/(IB|OFI|Plugin)|NET plugin IB|NCCL_IB_|NCCL_NET|libibverbs|ibv_`)

	noAlgorithmWarning = regexp.MustCompile(`(?i)no algorithm/protocol`)
)

// saysChannelIsUnconnected reports whether a warning is that NCCL has put a call on a channel which it never connected.
func saysChannelIsUnconnected(warning string) bool {
	return strings.Contains(warning, " has no transport for ")
}

// saysNoAlgorithmFits reports whether a warning is NCCL's refusal of a call that the forced algorithm and protocol cannot run.
func saysNoAlgorithmFits(warning string) bool { return noAlgorithmWarning.MatchString(warning) }

const (
	socketNetwork = "Socket"
	// maxRDMALines is how much of a fallback's reason is kept.
	maxRDMALines = 8
)

// choiceReader gathers what the log says that the library has chosen.
type choiceReader struct {
	choices ccl.Choices
	// rdmaLines say why RDMA is not used, should the network turn out to be sockets.
	rdmaLines []string
}

// read takes the entries of the log in order.
func (r *choiceReader) read(entry logEntry) {
	if entry.isAboutTuningACall() {
		r.readAlgorithm(entry.message)
		return
	}
	if release, found := strings.CutPrefix(entry.message, versionPrefix); found {
		r.choices.Release = release
	}
	r.readNetwork(entry.message)
	r.readTransport(entry.message)
	if !r.choices.HasSwitch {
		r.choices.HasSwitch = switchLine.MatchString(entry.message)
	}
}

func (r *choiceReader) readNetwork(message string) {
	if network, found := strings.CutPrefix(message, "Using network "); found {
		r.choices.Network = network
	}
	if r.choices.Network != "" || len(r.rdmaLines) == maxRDMALines {
		return
	}
	if rdmaLine.MatchString(message) && !slices.Contains(r.rdmaLines, message) {
		r.rdmaLines = append(r.rdmaLines, message)
	}
}

func (r *choiceReader) readTransport(message string) {
	match := transportLine.FindStringSubmatch(message)
	if match == nil {
		return
	}
	transport := match[1]
	if strings.Contains(message, "/GDRDMA") {
		transport += "/GDRDMA"
	}
	if !slices.Contains(r.choices.Transports, transport) {
		r.choices.Transports = append(r.choices.Transports, transport)
	}
}

func (r *choiceReader) readAlgorithm(message string) {
	match := algorithmLine.FindStringSubmatch(message)
	if match == nil {
		return
	}
	if r.choices.Algorithms == nil {
		r.choices.Algorithms = map[string]int{}
	}
	algorithm := spelling(match[1], algorithms)
	protocol := spelling(match[2], protocols)
	r.choices.Algorithms[algorithm+"/"+protocol]++
	if strings.HasPrefix(algorithm, "NVLS") || strings.HasPrefix(algorithm, "CollNet") {
		r.choices.SwitchCalls++
	}
}

// spelling turns "5" or "NVLS_TREE" into the name that NCCL_ALGO or NCCL_PROTO takes. It leaves a name that it does not know.
func spelling(logged string, names []string) string {
	for number, name := range names {
		if logged == strconv.Itoa(number) || strings.EqualFold(strings.ReplaceAll(logged, "_", ""), name) {
			return name
		}
	}
	return logged
}

// snapshot returns a copy of the choices so far. The chosen network is the value of NCCL_NET.
func (r *choiceReader) snapshot(chosenNetwork string) ccl.Choices {
	choices := r.choices
	choices.Transports = slices.Clone(choices.Transports)
	choices.Algorithms = maps.Clone(choices.Algorithms)
	if choices.Network == socketNetwork && !strings.EqualFold(chosenNetwork, socketNetwork) {
		choices.Fallback = cmp.Or(strings.Join(r.rdmaLines, "\n"), "its log gives no reason")
	}
	return choices
}
