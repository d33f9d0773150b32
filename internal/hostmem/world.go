package hostmem

// roomyRanks is the largest world in which a rank may use all that it wants. A larger one shares what that would have.
const roomyRanks = 8

// BlockLimit returns the most bytes for a block, where each rank holds a block for every rank in one host's memory.
//
// It is 4 MiB on up to 8 ranks. On more it is halved until all ranks together hold no more than 8 would, or
// each holds less than two such blocks. So the total grows no faster than the ranks do.
func BlockLimit(ranks int) int {
	const (
		widest   = 4 << 20
		perWorld = roomyRanks * roomyRanks * widest
		perRank  = 2 * widest
	)
	block := widest
	for ranks*ranks*block > perWorld && ranks*block >= perRank {
		block /= 2
	}
	return block
}

// GCPercent returns the setting of Go's collector for each of so many rank processes, given what suits up to 8.
// More share the garbage that 8 would be allowed, until each has Go's default.
func GCPercent(wanted, ranks int) int {
	const goDefault = 100
	return max(wanted*roomyRanks/max(ranks, roomyRanks), goDefault)
}
