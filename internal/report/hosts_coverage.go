package report

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/verdict"
)

// World says where the ranks of one backend and size were to run.
type World struct {
	Backend string `json:"backend"`
	Ranks   int    `json:"ranks"`
	// Hosts are those that have a rank in it.
	Hosts []Share `json:"hosts"`
}

// Share is one host's part of a world.
type Share struct {
	Host  string `json:"host"`
	Ranks int    `json:"ranks"`
	// GPUs is how many the backend has found on the host. It is 0 for a backend that does not look.
	GPUs int `json:"gpus,omitempty"`
}

// coverage has an item for each backend on which a spec was checked.
type coverage []backendCoverage

type backendCoverage struct {
	backend string
	// shares has each host's largest in any world with such a spec.
	shares map[string]Share
	// isGuess marks a report that does not say where its ranks ran.
	isGuess bool
}

// gap says what of the host was never put to work, or is "".
func (c coverage) gap(host string) string {
	if len(c) == 0 {
		return "no spec was checked on any rank"
	}
	for _, of := range c {
		share := of.shares[host]
		switch {
		case share.Ranks == 0 && of.isGuess:
			return fmt.Sprintf("the report does not show that each of its GPUs had a rank of %s", of.backend)
		case share.Ranks == 0:
			return fmt.Sprintf("it had no rank of %s", of.backend)
		case share.Ranks < share.GPUs:
			return fmt.Sprintf("only %d of its %d GPUs had a rank of %s", share.Ranks, share.GPUs, of.backend)
		}
	}
	return ""
}

func (r *Report) coverage() coverage {
	checked := slices.DeleteFunc(slices.Clone(r.Specs), func(spec Spec) bool { return spec.Backend == "" || !spec.wasChecked() })
	var all coverage
	for _, specs := range partition.By(checked, func(spec Spec) string { return spec.Backend }) {
		sizes := map[int]bool{}
		largest := 0
		for _, spec := range specs {
			sizes[spec.Ranks] = true
			largest = max(largest, spec.Ranks)
		}
		backend := specs[0].Backend
		if len(r.Worlds) == 0 {
			all = append(all, backendCoverage{backend: backend, shares: r.guessShares(backend, largest), isGuess: true})
		} else {
			all = append(all, backendCoverage{backend: backend, shares: r.largestShares(backend, sizes)})
		}
	}
	return all
}

func (r *Report) largestShares(backend string, sizes map[int]bool) map[string]Share {
	shares := map[string]Share{}
	for _, world := range r.Worlds {
		if world.Backend != backend || !sizes[world.Ranks] {
			continue
		}
		for _, share := range world.Hosts {
			if share.Ranks > shares[share.Host].Ranks {
				shares[share.Host] = share
			}
		}
	}
	return shares
}

// guessShares is for a report of a release that recorded no worlds. A host has taken part if it has loaded the backend's library.
// But a survey of GPUs loads that too, so a backend's largest world must also have had a rank for every GPU that is not the Go mock's.
func (r *Report) guessShares(backend string, largest int) map[string]Share {
	shares := map[string]Share{}
	gpus := 0
	for _, host := range r.Inventory.Hosts {
		if slices.ContainsFunc(host.Libraries, func(library Library) bool { return library.Backend == backend }) {
			shares[host.Name] = Share{Host: host.Name, Ranks: 1}
		}
		for _, gpu := range host.GPUs {
			if !r.Hardware || !verdict.IsMock(gpu.Model) {
				gpus++
			}
		}
	}
	if isSurveyed := backend == "nccl" || backend == "rccl"; isSurveyed && largest < gpus {
		return nil
	}
	return shares
}
