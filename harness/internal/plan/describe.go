package plan

import "github.com/allcheck/allcheck/internal/report"

// Describe returns the worlds as the reports have them, with each host's share.
func (p Plan) Describe() []report.World {
	var worlds []report.World
	for _, world := range p.Worlds {
		worlds = append(worlds, report.World{Backend: world.Backend, Ranks: world.Size, Hosts: p.placements[world.Backend].shares(world.Size)})
	}
	return worlds
}

// shares has the hosts that get a rank in a world of that size, in the order of their first ranks.
func (p placement) shares(size int) []report.Share {
	gpus := p.gpusByHost()
	var shares []report.Share
	indexOf := map[string]int{}
	for _, place := range p.places(size) {
		i, isListed := indexOf[place.Host]
		if !isListed {
			i = len(shares)
			indexOf[place.Host] = i
			shares = append(shares, report.Share{Host: place.Host, GPUs: gpus[place.Host]})
		}
		shares[i].Ranks++
	}
	return shares
}
