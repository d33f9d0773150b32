// Package burn plans a burn-in and judges it, in plain Go. docs/burn.md gives the rules.
//
// A burn is a row of rounds. [Burn.Next] plans one, every rank makes its calls and reads its sensors, and [Burn.Add] takes their results.
// What is kept grows with the ranks, and not with the time.
package burn

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/timing"
)

// Burn is the state of one world's burn-in. It has no clock, and is for one goroutine.
type Burn struct {
	ranks           []Rank
	hasSeveralHosts bool
	// firstRanks is by host.
	firstRanks map[string]int
	shape      Shape
	timing     timing.Burn
	pace       pace

	// elapsed leaves out the first round, in which the library sets itself up.
	duration, elapsed     time.Duration
	results, wrongResults int64

	wrong, slow, throttled evidence
	// histories are those of each layout's groups, over timedRounds.
	histories   map[Layout][]*history
	timedRounds int
	gpus        []gpu
	// ports is by host. portsFailure is the first reason why some could not be read.
	ports        map[string]*hostPorts
	portsFailure string

	bandwidths []*series
	sensors    [sensorCount]*series
	portErrors *series
}

// New returns a burn of that duration on the ranks, of which there must be at least one.
func New(ranks []Rank, duration time.Duration, times timing.Burn) *Burn {
	b := &Burn{
		ranks:      ranks,
		firstRanks: map[string]int{},
		timing:     times,
		duration:   duration,
		wrong:      evidence{},
		slow:       evidence{},
		throttled:  evidence{},
		histories:  map[Layout][]*history{},
		gpus:       make([]gpu, len(ranks)),
		ports:      map[string]*hostPorts{},
		sensors:    sensorSeries(),
		portErrors: &series{name: "RDMA errors", unit: "errors"},
	}
	hosts := make([]string, len(ranks))
	for number, rank := range slices.Backward(ranks) {
		hosts[number] = rank.Host
		b.firstRanks[rank.Host] = number
		b.gpus[number].BurnGPU = report.BurnGPU{Rank: number, Host: rank.Host, GPU: rank.GPU}
	}
	b.addFirstPorts()
	b.hasSeveralHosts = len(b.firstRanks) > 1
	b.shape = shapeOf(hosts)
	b.pace = newPace(b.shape, ranks, duration, times)
	b.bandwidths = bandwidthSeries(b.shape)
	return b
}

// IsWhole reports whether the burn has lasted as long as it was to.
func (b *Burn) IsWhole() bool { return b.elapsed >= b.duration }

// IsDone reports whether it needs no more rounds. A brief one goes on until it has had enough to see a rank slow.
func (b *Burn) IsDone() bool {
	return b.IsWhole() && (b.timedRounds >= roundsForGradualSlowing || b.elapsed >= b.timing.Brief)
}

// FitsIn reports whether another round is all but sure to end within that time.
func (b *Burn) FitsIn(timeLeft time.Duration) bool {
	return timeLeft >= 2*b.pace.shortest()+b.timing.DeadlineMargin
}

// Next plans a round that takes at most about half of the time left, and little more than the burn still needs.
func (b *Burn) Next(timeLeft time.Duration) Round {
	isSearching := slices.ContainsFunc(b.wrong.leads(len(b.ranks)), func(l lead) bool { return len(l.common) > 1 })
	return b.pace.next(min(b.duration-b.elapsed, timeLeft/2), isSearching)
}

// Add takes every rank's result of the round that was planned last, and how long that took.
func (b *Burn) Add(round Round, results []Result, took time.Duration) {
	b.pace.learn(round, results)
	if round.Number > 0 {
		b.elapsed += min(took, b.pace.mostCredit())
		b.addBandwidths(round, results)
	}
	b.addWrong(round, results)
	b.addTimes(round, results)
	b.addSensors(results)
	b.addPorts(results)
}

// Report returns a copy of what has been recorded. The suspects' GPUs are the first that it lists.
func (b *Burn) Report(suspects []report.Suspect) report.Burn {
	return report.Burn{
		Backend:        b.ranks[0].Backend,
		Ranks:          len(b.ranks),
		Mock:           b.ranks[0].IsMock,
		PlannedSeconds: b.duration.Seconds(),
		Seconds:        b.elapsed.Seconds(),
		Bytes:          int64(b.pace.bytes),
		Results:        b.results,
		Wrong:          b.wrongResults,
		Series:         reportOf(b.bandwidths, b.sensors[:], []*series{b.portErrors}),
		GPUs:           b.worstGPUs(suspects),
	}
}

// Progress returns how much is done, from 0 to 1, and one line that starts with the time left.
func (b *Burn) Progress() (part float64, text string) {
	left := max(b.duration-b.elapsed, 0)
	text = fmt.Sprintf("burn: %s left; %s wrong of %s results", left.Round(time.Second), commas(b.wrongResults), commas(b.results))
	if bandwidth := b.bandwidths[All].last; bandwidth.count > 0 {
		text += fmt.Sprintf("; %.1f GB/s", bandwidth.mean())
	}
	if celsius := b.sensors[Celsius].last; celsius.count > 0 {
		text += fmt.Sprintf("; up to %.0f °C", celsius.most)
	}
	return 1 - float64(left)/float64(b.duration), text
}

// Summary says what the burn has done, as in "3m12s under load, with 0 wrong of 1,204,332 results".
func (b *Burn) Summary() string {
	return fmt.Sprintf("%s under load, with %s wrong of %s results", rounded(b.elapsed), commas(b.wrongResults), commas(b.results))
}

// when gives the end of the latest round, as in "by 1m12s".
func (b *Burn) when() string {
	if b.elapsed == 0 {
		return "from the start"
	}
	return "by " + rounded(b.elapsed).String()
}

func rounded(d time.Duration) time.Duration {
	if d < time.Minute {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Second)
}

// commas gives "1,204,332".
func commas(count int64) string {
	if count < 1000 {
		return strconv.FormatInt(count, 10)
	}
	return fmt.Sprintf("%s,%03d", commas(count/1000), count%1000)
}
