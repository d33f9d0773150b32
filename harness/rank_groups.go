package harness

// InGroups runs do with the world cut into groups of up to so many ranks, which must be 2 or more. Every rank must call it alike.
// It is for work that grows too fast with the ranks to be done on a large world, such as a call between every pair.
// In a world that is no larger, it only calls do.
//
// A group is ranks that follow each other, and the groups run side by side. While do runs, the rank's group is its world:
// [Rank.ID], [Rank.Size], [Rank.Comm], [Rank.KeptComm], [Rank.Store], [Rank.Checker] and [Rank.Peer] are the group's, and a failure says so.
// Call it from the body's own goroutine, while no other uses the rank.
func (r *Rank) InGroups(most int, do func()) { r.session.InGroups(most, do) }
