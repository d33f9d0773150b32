package burn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/allcheck/allcheck/internal/timing"
)

const noDeadline = time.Duration(math.MaxInt64)

// machine makes up the results of healthy GPUs that warm evenly, with a little noise. No call is made, and no time passes.
type machine struct {
	*Burn
	random *rand.Rand
	// slowness, if set, returns how many times as long as usual a call of the group takes.
	slowness func(Group) float64
	// spoil, if set, may change the results of each round.
	spoil func(Round, []Result)
}

func ranksOn(hosts, perHost int) []Rank {
	ranks := make([]Rank, hosts*perHost)
	for rank := range ranks {
		ranks[rank] = Rank{Backend: "nccl", Host: fmt.Sprint("node", rank/perHost), GPU: fmt.Sprint("GPU-", rank), OnGPU: true}
	}
	return ranks
}

func newMachine(hosts, perHost int, duration time.Duration) *machine {
	return &machine{Burn: New(ranksOn(hosts, perHost), duration, timing.Default().Burn), random: rand.New(rand.NewPCG(1, 2))}
}

// burn goes to the end.
func (m *machine) burn() Judgement {
	for !m.IsDone() {
		m.round()
	}
	return m.Judge()
}

// round returns how long that took.
func (m *machine) round() time.Duration {
	round := m.Next(noDeadline)
	results := make([]Result, len(m.ranks))
	var took time.Duration
	for rank := range results {
		var own time.Duration
		for _, part := range round.Parts {
			result := m.partOn(rank, round, part)
			results[rank].Parts = append(results[rank].Parts, result)
			own += result.Took
		}
		took = max(took, own)
		results[rank].Sensors.Values = map[Sensor]float64{
			Celsius: 70 - 30*math.Exp(-m.elapsed.Minutes()), Watts: 600, ClockMHz: 1980, MemoryClockMHz: 2619, ECCErrors: 0, NVLinkErrors: 17,
		}
	}
	if m.spoil != nil {
		m.spoil(round, results)
	}
	m.Add(round, results, took)
	return took
}

// partOn moves 200 GB in a second.
func (m *machine) partOn(rank int, round Round, part Part) PartResult {
	if part.IsSmall {
		return PartResult{Took: time.Duration(part.Laps) * 3 * time.Millisecond, Results: 256 * part.Laps}
	}
	factor := 1 + m.random.Float64()/20
	if m.slowness != nil {
		factor *= m.slowness(round.Shape.GroupOf(part.Layout, rank))
	}
	call := time.Duration(factor * float64(round.Bytes) / 200)
	return PartResult{Took: time.Duration(part.Laps*largeCalls) * call, Fastest: call, Mean: call, Results: largeCalls * part.Laps}
}

// plant has the ranks find the flaw in the first call of a layout's large ones.
func plant(round Round, results []Result, layout Layout, flaw Flaw, ranks ...int) {
	flaw.Text = "1 of 16 elements wrong"
	for i, part := range round.Parts {
		for _, rank := range ranks {
			if part.Load == (Load{Layout: layout}) {
				results[rank].Parts[i].AddFlaw(flaw)
			}
		}
	}
}

// told gives all of a judgement, for a golden file.
func told(j Judgement) string {
	text := fmt.Sprintf("%s: %s", j.Outcome, j.Message)
	for _, suspect := range append(j.Suspects, j.Hosts...) {
		text += "\nsuspect: " + suspect.String()
		for _, line := range suspect.Evidence {
			text += "\n  " + line
		}
	}
	if j.Unblamed != "" {
		text += "\nunblamed: " + j.Unblamed
	}
	return text
}

func named(j Judgement) []string {
	names := []string{}
	for _, suspect := range append(j.Suspects, j.Hosts...) {
		names = append(names, suspect.String())
	}
	return names
}
