package verify

import (
	"context"
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
	"github.com/allcheck/allcheck/internal/kernels"
)

// errUnsuited is for an image that the kernels cannot take. They may have filled a part of it.
var errUnsuited = errors.New("the image does not suit the kernels")

// disagreement is the error for kernels that have run, and have done something else than the host would.
type disagreement string

func (d disagreement) Error() string { return string(d) }

func disagreef(format string, args ...any) error { return disagreement(fmt.Sprintf(format, args...)) }

// kernelChecker fills and checks with a device's kernels, in as few launches as will hold the image. It believes what they say.
type kernelChecker struct {
	launcher kernels.Launcher
	context  func() context.Context
	// job is used anew for each launch.
	job kernels.Job
}

// fillRange makes the buffer hold the image's part between two offsets.
func (k *kernelChecker) fillRange(buffer ccl.Buffer, content image, start, end int) error {
	pass := kernelPass{kernelChecker: k, kernel: kernels.Fill, buffer: buffer}
	return pass.run(content, start, end)
}

// checkRange holds the buffer against the image's part between two offsets. It leaves the damage nil.
// It returns a [disagreement] if a kernel has not done all its work.
func (k *kernelChecker) checkRange(buffer ccl.Buffer, want image, start, end int) (inspection, error) {
	pass := kernelPass{kernelChecker: k, kernel: kernels.Check, buffer: buffer}
	err := pass.run(want, start, end)
	return pass.found, err
}

// kernelPass takes one kernel over one range of an image.
type kernelPass struct {
	*kernelChecker
	kernel kernels.Kernel
	buffer ccl.Buffer
	// contents has each tile so far in the kernels' terms.
	contents map[*oracle.Tile]*kernels.Content
	// digested has the region of each of the job's digests.
	digested []*region
	found    inspection
}

func (k *kernelPass) run(m image, start, end int) error {
	k.job.Reset()
	k.contents = map[*oracle.Tile]*kernels.Content{}
	for p := range m.within(start, end) {
		if err := k.add(p); err != nil {
			return err
		}
	}
	return k.launch()
}

// add puts the piece in the job, and launches that whenever it is full.
func (k *kernelPass) add(p piece) error {
	rest := kernels.Piece{
		Start:        p.start,
		End:          p.end,
		Content:      k.contentOf(p.tile),
		Position:     p.tile.Layout().Skip + p.skip,
		HasDigest:    k.kernel == kernels.Check && p.region.needsDigest,
		DigestOrigin: p.region.start,
	}
	hasAlignedElements := (rest.Start|rest.End|rest.Position)%rest.Content.ElementBytes == 0
	if !hasAlignedElements || !kernels.Suits(rest.Content) {
		return errUnsuited
	}
	for {
		end := k.job.Add(rest)
		if rest.HasDigest && end > rest.Start {
			k.digested = append(k.digested, p.region)
		}
		if end == rest.End {
			return nil
		}
		if err := k.launch(); err != nil {
			return err
		}
		rest = rest.After(end)
	}
}

func (k *kernelPass) contentOf(tile *oracle.Tile) *kernels.Content {
	if content := k.contents[tile]; content != nil {
		return content
	}
	layout, format := tile.Layout(), tile.Format()
	content := &kernels.Content{
		ElementBytes: format.Size(),
		IsFloat:      format.IsFloat(),
		Table:        layout.Table,
		Period:       layout.Period,
		Seed:         layout.Seed,
	}
	if k.kernel == kernels.Check {
		if leastKeys, widths := tile.Bounds(); widths != nil {
			content.Table, content.Widths = leastKeys, widths
		}
	}
	k.contents[tile] = content
	return content
}

// launch runs the job, adds its answer to what has been found, and empties it.
func (k *kernelPass) launch() error {
	if k.job.IsEmpty() {
		return nil
	}
	defer k.job.Reset()
	err := k.launcher.LaunchKernel(k.context(), k.kernel, k.buffer, &k.job)
	if err != nil || k.kernel == kernels.Fill {
		return err
	}
	answer := k.job.Answer()
	if answer.CheckedBytes != k.job.Covered() {
		return disagreef("the kernel checked %d bytes of %d", answer.CheckedBytes, k.job.Covered())
	}
	isInBuffer := k.job.Start() <= answer.FirstWrong && answer.FirstWrong < k.job.End()
	if answer.Wrong < 0 || answer.Wrong > 0 && !isInBuffer {
		return disagreef("the kernel found %s, where it was to check bytes %d to %d",
			describeWrong(answer.Wrong, answer.FirstWrong), k.job.Start(), k.job.End()-1)
	}
	if k.found.wrong == 0 && answer.Wrong > 0 {
		k.found.firstWrong = answer.FirstWrong
	}
	k.found.wrong += answer.Wrong
	for i, digest := range answer.Digests {
		k.found.addDigest(k.digested[i], digest)
	}
	k.digested = k.digested[:0]
	return nil
}

// describeWrong gives "no wrong element", or "2 wrong elements from byte 512".
func describeWrong(count, first int) string {
	if count == 0 {
		return "no wrong element"
	}
	return fmt.Sprintf("%s from byte %d", counted(count, "wrong element"), first)
}
