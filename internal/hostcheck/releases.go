package hostcheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/judge"
	"github.com/allcheck/allcheck/internal/partition"
)

// Driver checks that each host has the release of the GPU's driver that most have. In a tie, the newer is the right one.
func Driver(hosts []Host) Result {
	const advice = "Install the same driver on every host, and reboot"
	var result Result
	versions := readOnHosts(&result, hosts, "the driver's version", func(h ccl.Health) ccl.Reading[string] { return h.Driver })
	common := usual(valuesOf(versions), compareVersions)
	for _, version := range versions {
		if err := judge.DriverVersion(version.value); err != nil {
			result.fault(version.of, advice, "%v", err)
		} else if version.value != common.value {
			result.fault(version.of, advice, "the driver's version is %s, want %s %s", version.value, common.value, common.among("hosts"))
		}
	}
	return result
}

// Library checks that each host has the release of the collective library that most have. In a tie, the newer is the right one.
func Library(hosts []Host) Result {
	var result Result
	var releases []reading[string]
	for _, host := range hosts {
		for _, alike := range partition.By(host.Ranks, func(r Rank) string { return r.Release }) {
			releases = append(releases, reading[string]{of: host.subject(), value: alike[0].Release})
		}
	}
	common := usual(valuesOf(releases), compareVersions)
	for _, release := range releases {
		if release.value != common.value {
			result.fault(release.of, "Install the same release on every host, or name one copy with the nccl.library setting",
				"the library is %s, want %s %s", release.value, common.value, common.among("hosts"))
		}
	}
	return result
}

// NICFirmware checks that each RDMA device has a firmware that most hosts have on that kind of card.
func NICFirmware(hosts []Host) Result {
	var result Result
	var parts []part
	for _, host := range hosts {
		if unread := host.unread(); unread != "" {
			result.gap(host.subject(), "%s", unread)
		}
		for _, device := range host.RDMA.Devices {
			if device.Firmware != "" {
				parts = append(parts, part{of: host.subject(), name: device.Name + "'s firmware", kind: device.Kind(), firmware: device.Firmware})
			}
		}
	}
	compareFirmware(&result, parts, "RDMA device", "Flash the same firmware on every host, as with mlxfwmanager, and reboot")
	return result
}

// GPUFirmware checks that each GPU has a VBIOS that most hosts have on that model.
func GPUFirmware(hosts []Host) Result {
	var result Result
	var parts []part
	for _, rank := range ranksOf(hosts) {
		if rank.Firmware == "" {
			result.gap(rank.subject(), "it does not report its VBIOS")
			continue
		}
		parts = append(parts, part{of: rank.subject(), name: "the VBIOS", kind: rank.Health.Model.Value, firmware: rank.Firmware})
	}
	compareFirmware(&result, parts, "GPU", "Have the vendor flash the same VBIOS on every GPU")
	return result
}

// part is a device that has firmware. Only parts of one kind can have the same.
type part struct {
	of                   subject
	name, kind, firmware string
}

// compareFirmware compares the sets of releases that hosts have. A mixture that most hosts have is only remarked on,
// since cards of one kind may serve two networks, or come from two makers. what is such as "GPU".
func compareFirmware(result *Result, parts []part, what, advice string) {
	result.lack = "no two hosts have the same kind of " + what
	if parts == nil {
		result.lack = "no " + what + " reports its firmware"
	}
	for _, alike := range partition.By(parts, func(p part) string { return p.kind }) {
		byHost := partition.By(alike, func(p part) string { return p.of.suspect.Host })
		var sets []string
		for _, own := range byHost {
			sets = append(sets, releasesOf(own))
		}
		if len(sets) > 1 {
			result.lack = ""
		}
		common := usual(sets, compareSets)
		wanted := strings.Split(common.value, setSeparator)
		for _, p := range alike {
			if !slices.Contains(wanted, p.firmware) {
				result.fault(p.of, advice, "%s is %s, want %s %s", p.name, p.firmware, common.value, common.among("hosts"))
			} else if p.firmware != wanted[len(wanted)-1] {
				result.oddity(p.of, "%s is %s, and another of its kind has %s", p.name, p.firmware, wanted[len(wanted)-1])
			}
		}
	}
}

const setSeparator = " or "

// releasesOf lists each release once, the newest last.
func releasesOf(parts []part) string {
	var releases []string
	for _, p := range parts {
		releases = append(releases, p.firmware)
	}
	slices.SortFunc(releases, compareVersions)
	return strings.Join(slices.Compact(releases), setSeparator)
}

// compareSets prefers the set with fewer releases, and then the newer.
func compareSets(a, b string) int {
	return cmp.Or(cmp.Compare(strings.Count(b, setSeparator), strings.Count(a, setSeparator)), compareVersions(a, b))
}
