package verify

import (
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
)

// absentRank is the rank of the world whose process makes no call in the modes Shrunk and InOneProcess.
const absentRank = 1

// guest is what rank 0's process has for the second rank that it holds, on that rank's own GPU.
type guest struct {
	gpu    ccl.Location
	comm   ccl.Comm
	stream ccl.Stream
	arena  ccl.Buffer
}

// joinWithGuest makes the communicator of the mode InOneProcess. Every rank gets a [declinedError] if rank 0 cannot use the other's GPU.
func (r *Runner) joinWithGuest() (ccl.Comm, error) {
	gpu, err := r.locateGuest()
	if err := r.agreeOnDecline(err, "rank 0's process cannot use the GPU of rank 1"); err != nil {
		return ccl.Comm{}, err
	}
	id, err := r.shareID(World.membershipOf(r.world.Rank, r.world.Size))
	if err != nil || r.world.Rank == absentRank {
		return ccl.Comm{}, err
	}
	ranks := []ccl.LocalRank{{Rank: r.world.Rank, GPU: r.device.Info().Location}}
	if r.world.Rank == 0 {
		ranks = append(ranks, ccl.LocalRank{Rank: absentRank, GPU: gpu})
	}
	comms, err := r.extras.LocalRanks.Connect(r.rank.Context(), id, ranks, r.world.Size)
	if err != nil {
		return ccl.Comm{}, err
	}
	if r.world.Rank == 0 {
		r.guest = &guest{gpu: gpu, comm: comms[1]}
		r.guest.stream, err = r.extras.LocalRanks.NewStream(gpu)
	}
	return comms[0], err
}

// locateGuest returns, on rank 0, where the absent rank's GPU is for this process.
func (r *Runner) locateGuest() (ccl.Location, error) {
	const key = "verify/guest"
	switch r.world.Rank {
	case 0:
		values, err := r.rank.Store().Get(r.rank.Context(), key)
		if err != nil {
			return 0, err
		}
		return r.extras.LocalRanks.Locate(string(values[0]))
	case absentRank:
		return 0, r.rank.Store().Set(r.rank.Context(), key, []byte(r.device.Info().UUID))
	default:
		return 0, nil
	}
}

// destroyWithGuest releases this process's sides of that communicator, and all that it has for the guest.
func (r *Runner) destroyWithGuest(own ccl.Comm) error {
	g := r.guest
	if g == nil {
		return r.extras.LocalRanks.Destroy(r.rank.Context(), []ccl.Comm{own})
	}
	r.guest = nil
	commErr := r.extras.LocalRanks.Destroy(r.rank.Context(), []ccl.Comm{own, g.comm})
	streamErr := r.device.DestroyStream(g.stream)
	arenaErr := r.free(&g.arena)
	return errors.Join(commErr, streamErr, arenaErr)
}

// placeGuest lays the batch out for the guest, if this process holds one in it.
func (r *Runner) placeGuest(own *placedBatch, steps Program) (err error) {
	if r.guest == nil || !steps[0].Mode.has(InOneProcess) {
		return nil
	}
	p := own.placer
	p.rank = absentRank
	p.isGuest = true
	own.guest, err = p.place(steps, make([]ccl.Defect, len(steps))) // the known defects are all of one rank alone
	return err
}

// fillGuest makes the guest's memory ready for its batch. That is on another GPU, so the host fills it.
func (r *Runner) fillGuest(batch *placedBatch) (err error) {
	g := r.guest
	if g.arena.Size < r.arena.Size {
		if err := r.free(&g.arena); err != nil {
			return err
		}
		g.arena, err = r.device.Alloc(g.gpu, r.arena.Size)
		if err != nil {
			return err
		}
	}
	return r.host.fill(g.arena, batch.before)
}

// judgeGuest is [Runner.judge] for the guest's batch, whose calls have completed.
func (r *Runner) judgeGuest(batch *placedBatch) error {
	found, err := r.host.check(r.guest.arena, batch.after)
	if err != nil {
		return batch.failed(err)
	}
	if wrong := r.judge(batch, found); wrong != nil {
		return fmt.Errorf("on rank %d, which this process holds too: %w", absentRank, wrong)
	}
	return nil
}
