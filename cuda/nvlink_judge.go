//go:build linux && cgo

package cuda

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// The limits are DCGM's, from common/DcgmGPUHardwareLimits.h as MonitorNVLink4Fields and MonitorNVLink5Fields apply them in
// modules/health/DcgmHealthWatch.cpp. A rise of one is a fault in every counter but the CRC counters. Each of those is summed
// over the GPU's links, and is a fault at crcLimit errors a second over the last crcWindow.
const (
	crcLimit  = 100
	crcWindow = time.Minute
	// A run may be shorter than crcWindow, so a rate is taken over as much of it as has passed. It is never taken over less
	// than this, or a handful of errors in the run's first millisecond would be a high rate.
	shortestCRCWindow = 10 * time.Second
)

// linkCounter is one counter of one link.
type linkCounter struct {
	link int
	kind counterKind
}

// crcRise is how far a GPU's CRC counters rose between two readings.
type crcRise struct {
	from, to time.Time
	errors   map[linkCounter]uint64
}

// linkIncident is a [ccl.Incident] of a GPU's NVLinks.
type linkIncident struct {
	text     string
	isBenign bool
}

// linkJudge judges one GPU's NVLink counters by how they rise from reading to reading. It has no clock and calls no library.
type linkJudge struct {
	// last holds each counter as it was last read, and lastRead is when the GPU was.
	last     map[linkCounter]uint64
	lastRead time.Time
	// recent holds the intervals between readings that ended within the last crcWindow, oldest first.
	recent []crcRise
	// faults describes the first excess of each counter.
	faults map[linkCounter]string
	// crcErrors is the rise of all CRC counters since the first reading, and crcReported what it was when last reported.
	crcErrors, crcReported uint64
}

func newLinkJudge() *linkJudge {
	return &linkJudge{last: map[linkCounter]uint64{}, faults: map[linkCounter]string{}}
}

// observe takes a reading, and returns what is new. A counter's fault is returned once.
// CRC errors below the limit are returned when they first appear, and again each time that they have grown tenfold.
func (j *linkJudge) observe(now time.Time, links []linkState) (incidents []linkIncident) {
	rises := j.risesTo(links)
	crc := crcRise{from: j.lastRead, to: now, errors: map[linkCounter]uint64{}}
	isFirst := j.lastRead.IsZero()
	j.lastRead = now
	if isFirst {
		return nil
	}
	for _, counter := range inOrder(rises) {
		if counter.kind.isCRC {
			crc.errors[counter] = rises[counter]
			continue
		}
		text := fmt.Sprintf("NVLink %d: %s rose by %d, and a healthy link has none", counter.link, counter.kind.name, rises[counter])
		incidents = append(incidents, j.recordFault(counter, text)...)
	}
	return append(incidents, j.judgeCRC(crc)...)
}

// judgeCRC takes the latest rise of the CRC counters, and returns what is new about them.
func (j *linkJudge) judgeCRC(latest crcRise) (incidents []linkIncident) {
	now := latest.to
	for _, count := range latest.errors {
		j.crcErrors += count
	}
	j.recent = append(j.recent, latest)
	j.recent = slices.DeleteFunc(j.recent, func(rise crcRise) bool { return now.Sub(rise.to) >= crcWindow })

	isOverLimit := false
	for _, kind := range []counterKind{flitCRC, dataCRC} {
		worst, text, isOver := j.checkCRCRate(now, kind)
		if isOver {
			isOverLimit = true
			incidents = append(incidents, j.recordFault(worst, text)...)
		}
	}
	if isOverLimit || len(latest.errors) == 0 || j.crcErrors < 10*j.crcReported {
		return incidents
	}
	j.crcReported = j.crcErrors
	text := fmt.Sprintf("NVLink CRC errors have risen by %d in this run, lately on NVLink %d; they are a fault only at %d a second",
		j.crcErrors, largest(latest.errors).link, crcLimit)
	return []linkIncident{{text: text, isBenign: true}}
}

// risesTo records a reading, and returns the counters that rose. One that is read for the first time has not risen, and nor
// has one that fell, since that was reset. One that is missing from the reading keeps its last value.
func (j *linkJudge) risesTo(links []linkState) map[linkCounter]uint64 {
	rises := map[linkCounter]uint64{}
	for link, state := range links {
		for kind, count := range state.counts.Value {
			counter := linkCounter{link: link, kind: kind}
			last, known := j.last[counter]
			if known && count > last {
				rises[counter] = count - last
			}
			j.last[counter] = count
		}
	}
	return rises
}

// checkCRCRate reports whether the recent rate of one kind of CRC error is at the limit or above.
// If so, it describes that, and returns the counter with most of them.
func (j *linkJudge) checkCRCRate(now time.Time, kind counterKind) (worst linkCounter, text string, isOver bool) {
	errors := map[linkCounter]uint64{}
	var total uint64
	for _, rise := range j.recent {
		for counter, count := range rise.errors {
			if counter.kind == kind {
				errors[counter] += count
				total += count
			}
		}
	}
	window := max(now.Sub(j.recent[0].from), shortestCRCWindow)
	rate := float64(total) / window.Seconds()
	if rate < crcLimit {
		return linkCounter{}, "", false
	}
	worst = largest(errors)
	text = fmt.Sprintf("NVLink %d: %s rose by %d, of %d on all links, within %s: %.0f a second, and a healthy GPU has fewer than %d",
		worst.link, kind.name, errors[worst], total, window.Round(time.Second), rate, crcLimit)
	return worst, text, true
}

// recordFault returns the fault as an incident, unless the counter already has one.
func (j *linkJudge) recordFault(counter linkCounter, text string) []linkIncident {
	if j.faults[counter] != "" {
		return nil
	}
	j.faults[counter] = text
	return []linkIncident{{text: text}}
}

// faultsOf has a line for each fault that a link has shown since the first reading.
func (j *linkJudge) faultsOf(link int) string {
	var lines []string
	for _, counter := range inOrder(j.faults) {
		if counter.link == link {
			lines = append(lines, j.faults[counter])
		}
	}
	return strings.Join(lines, "\n")
}

// inOrder returns the counters by link, and then by name.
func inOrder[T any](byCounter map[linkCounter]T) []linkCounter {
	return slices.SortedFunc(maps.Keys(byCounter), func(a, b linkCounter) int {
		return cmp.Or(cmp.Compare(a.link, b.link), cmp.Compare(a.kind.name, b.kind.name))
	})
}

// largest returns the counter with the highest count, and the first in order of several. There must be one.
func largest(counts map[linkCounter]uint64) linkCounter {
	return slices.MaxFunc(inOrder(counts), func(a, b linkCounter) int { return cmp.Compare(counts[a], counts[b]) })
}
