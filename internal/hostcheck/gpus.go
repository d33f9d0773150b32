package hostcheck

import (
	"cmp"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/judge"
	"github.com/allcheck/allcheck/internal/partition"
)

const adviceForLostGPU = "Look for the GPU in nvidia-smi, and for Xid errors in dmesg. Then reboot the host, and reseat the GPU if it is still amiss"

// reading is the value of a sensor, of a host or a GPU.
type reading[T any] struct {
	of    subject
	value T
}

func valuesOf[T any](readings []reading[T]) []T {
	values := make([]T, len(readings))
	for i, r := range readings {
		values[i] = r.value
	}
	return values
}

// read returns a sensor's value, if it has one. A sensor that the GPU lacks is a gap, and one that fails is a fault.
func read[T any](result *Result, of subject, sensor string, from ccl.Reading[T]) (value T, isRead bool) {
	if !from.Supported {
		result.gap(of, "it does not report %s", sensor)
		return value, false
	}
	if err := judge.Readable(sensor, from); err != nil {
		result.fault(of, adviceForLostGPU, "%v", err)
		return value, false
	}
	return from.Value, true
}

// readOnHosts is for a sensor of the driver, which all GPUs of a host share. It gives each value that a host's ranks have read, once.
func readOnHosts[T comparable](result *Result, hosts []Host, sensor string, from func(ccl.Health) ccl.Reading[T]) []reading[T] {
	var readings []reading[T]
	for _, host := range hosts {
		for _, alike := range partition.By(host.Ranks, func(r Rank) ccl.Reading[T] { return from(r.Health) }) {
			if value, isRead := read(result, host.subject(), sensor, from(alike[0].Health)); isRead {
				readings = append(readings, reading[T]{of: host.subject(), value: value})
			}
		}
	}
	return readings
}

// GPUCount checks that each host's driver manages its ranks' GPUs, and at least as many as on most hosts. In a tie, more is right.
func GPUCount(hosts []Host) Result {
	var result Result
	counts := readOnHosts(&result, hosts, "the number of GPUs", func(h ccl.Health) ccl.Reading[int] { return h.GPUs })
	common := usual(valuesOf(counts), cmp.Compare)
	for _, count := range counts {
		if count.value < common.value {
			result.fault(count.of, adviceForLostGPU, "the number of GPUs is %d, want %d %s", count.value, common.value, common.among("hosts"))
		} else if count.value > common.value {
			result.oddity(count.of, "the number of GPUs is %d, and on most hosts only %d", count.value, common.value)
		}
	}
	for _, rank := range ranksOf(hosts) {
		managed := rank.Health.GPUs
		if err := judge.Managed(ccl.Location(rank.Index), managed.Value); err != nil && managed.Supported && managed.Failure == "" {
			result.fault(rank.subject(), adviceForLostGPU, "%v", err)
		}
	}
	return result
}

// Model checks that each rank has the model of GPU that most have. A tie fails, and has no suspect.
func Model(hosts []Host) Result {
	var result Result
	var models []reading[string]
	for _, rank := range ranksOf(hosts) {
		if model, isRead := read(&result, rank.subject(), "the model", rank.Health.Model); isRead {
			models = append(models, reading[string]{of: rank.subject(), value: model})
		}
	}
	common := usual(valuesOf(models), unordered)
	for _, model := range models {
		if model.value != common.value {
			result.difference(model.of, common.isTie, "Test each model of GPU in a job of its own",
				"the model is %q, want %q %s", model.value, common.value, common.among("ranks"))
		}
	}
	return result
}

// NVLinks checks that each GPU has at least so many NVLinks up or, if that is nil, as many as any other.
// Some models have inactive links by design, so a GPU cannot itself say how many should be up.
func NVLinks(hosts []Host, expected *int) Result {
	const advice = "Reset the GPU, and read the fabric manager's log. If the link stays down, have the GPU or its board reseated or replaced"
	var result Result
	var links []reading[[]ccl.Link]
	var most []int
	for _, rank := range ranksOf(hosts) {
		if expected != nil && *expected == 0 && !rank.Health.Links.Supported {
			continue
		}
		if own, isRead := read(&result, rank.subject(), "NVLink", rank.Health.Links); isRead {
			links = append(links, reading[[]ccl.Link]{of: rank.subject(), value: own})
			if active := judge.ActiveNVLinks(own); len(active) > len(most) {
				most = active
			}
		}
	}
	wanted, source := len(most), "as on another rank's GPU"
	if expected != nil {
		wanted, source = *expected, "(expect.nvlinks)"
	} else if wanted == 0 {
		result.lack = "no rank has an active NVLink"
		result.gaps = nil
	}
	for _, own := range links {
		if up := len(judge.ActiveNVLinks(own.value)); up < wanted {
			result.fault(own.of, advice, "%s: the GPU has %d up, want %d %s", describeDownLinks(own.value, most, wanted), up, wanted, source)
		}
	}
	return result
}

// describeDownLinks names those of a GPU's links that should be up: the ones that are up on the best GPU, if that has enough.
func describeDownLinks(links []ccl.Link, upOnBest []int, wanted int) string {
	candidates := upOnBest
	if len(upOnBest) < wanted {
		candidates = make([]int, len(links))
		for number := range candidates {
			candidates[number] = number
		}
	}
	down := slices.DeleteFunc(slices.Clone(candidates), func(number int) bool { return number < len(links) && links[number].Active })
	return judge.DownNVLinks(down)
}
