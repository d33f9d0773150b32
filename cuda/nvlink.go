//go:build linux && cgo

package cuda

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/allcheck/allcheck/harness/ccl"
)

// counterKind is a kind of error that an NVLink counts.
type counterKind struct {
	name string
	// isCRC marks the errors that a healthy link has a few of.
	isCRC bool
	// isSummed marks the replay, recovery and CRC counters, which make up [ccl.Link.Errors].
	isSummed bool
}

var (
	replays    = counterKind{name: "replay errors", isSummed: true}
	recoveries = counterKind{name: "recovery errors", isSummed: true}
	flitCRC    = counterKind{name: "flit CRC errors", isCRC: true, isSummed: true}
	dataCRC    = counterKind{name: "data CRC errors", isCRC: true, isSummed: true}
)

// errorCounters are what nvmlDeviceGetNvLinkErrorCounter gives, up to Hopper.
var errorCounters = map[nvml.NvLinkErrorCounter]counterKind{
	nvml.NVLINK_ERROR_DL_REPLAY:   replays,
	nvml.NVLINK_ERROR_DL_RECOVERY: recoveries,
	nvml.NVLINK_ERROR_DL_CRC_FLIT: flitCRC,
	nvml.NVLINK_ERROR_DL_CRC_DATA: dataCRC,
}

// errorFields are what nvmlDeviceGetFieldValues gives. nvml.h says that Blackwell lacks the first three, and has the rest
// in their place. Those are the counters that MonitorNVLink5Fields reads, in DCGM's modules/health/DcgmHealthWatch.cpp.
var errorFields = map[uint32]counterKind{
	nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY:   replays,
	nvml.FI_DEV_NVLINK_ERROR_DL_RECOVERY: recoveries,
	nvml.FI_DEV_NVLINK_ERROR_DL_CRC:      flitCRC,

	nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS:        {name: "recovery events", isSummed: true},
	nvml.FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS:               {name: "symbol errors"},
	nvml.FI_DEV_NVLINK_COUNT_MALFORMED_PACKET_ERRORS:     {name: "malformed packets"},
	nvml.FI_DEV_NVLINK_COUNT_BUFFER_OVERRUN_ERRORS:       {name: "buffer overruns"},
	nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS:                  {name: "receive errors"},
	nvml.FI_DEV_NVLINK_COUNT_RCV_REMOTE_ERRORS:           {name: "remote receive errors"},
	nvml.FI_DEV_NVLINK_COUNT_RCV_GENERAL_ERRORS:          {name: "general receive errors"},
	nvml.FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS: {name: "link integrity errors"},
	nvml.FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS:            {name: "effective errors"},
}

// linkCounts holds the counters that one link has. They run from the driver's load, or from their last reset.
type linkCounts map[counterKind]uint64

// linkState is one reading of an NVLink. Only an active link has counts.
type linkState struct {
	active bool
	counts ccl.Reading[linkCounts]
}

// linkStates reads each NVLink, up to the last one that the GPU has. It is unsupported on a GPU that has none.
func (s *sensors) linkStates(handle nvml.Device) ccl.Reading[[]linkState] {
	states := make([]linkState, nvml.NVLINK_MAX_LINKS)
	present := 0
	for link := range states {
		state := ask(s, "nvmlDeviceGetNvLinkState", func() (nvml.EnableState, nvml.Return) {
			state, result := handle.GetNvLinkState(link)
			return state, absentIfInvalid(result)
		})
		if state.Failure != "" {
			return failedReading[[]linkState](state.Failure)
		}
		if !state.Supported {
			continue
		}
		present = link + 1
		if state.Value == nvml.FEATURE_ENABLED {
			states[link] = linkState{active: true, counts: s.linkCounts(handle, link)}
		}
	}
	return ccl.Reading[[]linkState]{Value: states[:present], Supported: present > 0}
}

// absentIfInvalid is for calls whose only doubtful argument is the number of a link, counter or field that the GPU may lack.
func absentIfInvalid(result nvml.Return) nvml.Return {
	if result == nvml.ERROR_INVALID_ARGUMENT {
		return nvml.ERROR_NOT_SUPPORTED
	}
	return result
}

// linkCounts asks in both ways, since each generation of GPU has its own. A counter that both give is taken once.
func (s *sensors) linkCounts(handle nvml.Device, link int) ccl.Reading[linkCounts] {
	fields := s.linkFields(handle, link)
	if fields.Failure != "" {
		return fields
	}
	counts := linkCounts{}
	if fields.Supported {
		counts = fields.Value
	}
	for counter, kind := range errorCounters {
		count := ask(s, "nvmlDeviceGetNvLinkErrorCounter", func() (uint64, nvml.Return) {
			count, result := handle.GetNvLinkErrorCounter(link, counter)
			return count, absentIfInvalid(result)
		})
		if count.Failure != "" {
			return failedReading[linkCounts](count.Failure)
		}
		if count.Supported {
			counts[kind] = count.Value
		}
	}
	return ccl.Reading[linkCounts]{Value: counts, Supported: len(counts) > 0}
}

// linkFields leaves out the fields for which the driver has no value. An older driver does not know them all.
func (s *sensors) linkFields(handle nvml.Device, link int) ccl.Reading[linkCounts] {
	var fields []nvml.FieldValue
	for id := range errorFields {
		fields = append(fields, nvml.FieldValue{FieldId: id, ScopeId: uint32(link)})
	}
	return ask(s, "nvmlDeviceGetFieldValues", func() (linkCounts, nvml.Return) {
		result := handle.GetFieldValues(fields)
		counts := linkCounts{}
		for _, field := range fields {
			if nvml.Return(field.NvmlReturn) == nvml.SUCCESS {
				counts[errorFields[field.FieldId]] = countIn(field)
			}
		}
		return counts, absentIfInvalid(result)
	})
}

// countIn reads the member of the value's union that its type names.
func countIn(field nvml.FieldValue) uint64 {
	switch nvml.ValueType(field.ValueType) {
	case nvml.VALUE_TYPE_UNSIGNED_SHORT:
		return uint64(binary.NativeEndian.Uint16(field.Value[:]))
	case nvml.VALUE_TYPE_UNSIGNED_INT, nvml.VALUE_TYPE_SIGNED_INT:
		return uint64(binary.NativeEndian.Uint32(field.Value[:]))
	default:
		return binary.NativeEndian.Uint64(field.Value[:])
	}
}

// links reads a GPU's NVLinks, and judges them against this process's earlier readings.
func (s *sensors) links(uuid string, handle nvml.Device) ccl.Reading[[]ccl.Link] {
	s.mu.Lock()
	defer s.mu.Unlock()
	return withValue(s.linkStates(handle), func(states []linkState) ccl.Reading[[]ccl.Link] {
		if s.linkJudges[uuid] == nil {
			s.linkJudges[uuid] = newLinkJudge()
		}
		judge := s.linkJudges[uuid]
		judge.observe(time.Now(), states)
		links := make([]ccl.Link, len(states))
		for link, state := range states {
			links[link] = ccl.Link{
				Active: state.active,
				Errors: withValue(state.counts, sumOfErrors),
				Faults: withValue(state.counts, func(linkCounts) ccl.Reading[string] { return reading(judge.faultsOf(link)) }),
			}
		}
		return reading(links)
	})
}

// sumOfErrors is [ccl.Link.Errors]. It is unsupported if the link has none of the counters that make that up.
func sumOfErrors(counts linkCounts) (sum ccl.Reading[uint64]) {
	for kind, count := range counts {
		if kind.isSummed {
			sum = reading(sum.Value + count)
		}
	}
	return sum
}

// failureIn says why the links, or the counters of one, could not be read. It is empty if they were.
func failureIn(links ccl.Reading[[]linkState]) string {
	link := slices.IndexFunc(links.Value, func(state linkState) bool { return state.counts.Failure != "" })
	if link < 0 {
		return links.Failure
	}
	return links.Value[link].counts.Failure
}
