package verify

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
	"github.com/allcheck/allcheck/internal/kernels"
)

// A memoryChecker fills a device's memory and checks it. The runner touches that memory in no other way unless a check
// has failed, so an implementation may do all its work on the device.
//
// In both methods the image starts at offset 0 and is no larger than the buffer, no call that uses the buffer is
// pending, and the work is complete on return. An error is the device's: wrong content is none.
type memoryChecker interface {
	// fill makes the start of the buffer hold the image.
	fill(buffer ccl.Buffer, content image) error
	// check holds the start of the buffer against the image.
	check(buffer ccl.Buffer, want image) (inspection, error)
}

// An inspection is what a check has found. Its zero value says that all was right.
type inspection struct {
	// wrong counts the wrong elements, and firstWrong is the offset in bytes of the first.
	wrong, firstWrong int
	// digests has one for each region that needs it. Equal bits must give equal digests, on any rank.
	digests map[*region]uint32
	// sums are what the digests are taken from, and add up over a region's parts.
	sums map[*region]kernels.Digest
	// damage is the detail of the wrong elements. A checker may leave it nil, and the host then reads them back.
	damage map[*region]*damage
	// dispute, unless it is empty, says how the device's kernels have been caught disagreeing with the host. The rest is then the host's.
	dispute string
}

// inspect checks the buffer, and makes sure that any wrong elements are known in detail.
func (r *Runner) inspect(buffer ccl.Buffer, want image) (inspection, error) {
	found, err := r.memory.check(buffer, want)
	if err != nil || found.wrong == 0 || found.damage != nil {
		return found, err
	}
	readBack, err := r.host.checkRange(buffer, want, found.firstWrong-found.firstWrong%chunkSize, want.size())
	found.damage = readBack.damage
	return found, err
}

// isUnconfirmed reports whether the checker found wrong elements and the host then found none, or the two have disagreed in another way.
// One of them has misread the memory, which is a failure too.
func (f inspection) isUnconfirmed() bool { return f.wrong > 0 && len(f.damage) == 0 || f.dispute != "" }

func (f inspection) describeUnconfirmed() string {
	if f.dispute != "" {
		return f.dispute
	}
	return fmt.Sprintf("the device found %s wrong, the first at byte %d of its allocation, but the host read back the right values",
		counted(f.wrong, "element"), f.firstWrong)
}

// compare adds what it finds in host memory that holds the image's part from the offset on.
// It must be given the parts in order, and each must hold whole elements.
func (f *inspection) compare(memory []byte, offset int, want image) {
	for p := range want.within(offset, offset+len(memory)) {
		content := p.in(memory, offset)
		p.tile.Compare(content, p.skip, func(wrong oracle.Mismatch) { f.add(p, wrong) })
		if p.region.needsDigest {
			f.addDigest(p.region, kernels.DigestOf(content, p.start-p.region.start))
		}
	}
}

// addDigest adds that of a part of the region.
func (f *inspection) addDigest(where *region, part kernels.Digest) {
	if f.sums == nil {
		f.sums = map[*region]kernels.Digest{}
		f.digests = map[*region]uint32{}
	}
	f.sums[where] += part
	f.digests[where] = f.sums[where].Checksum()
}

// add records a wrong element, whose index is that in the piece.
func (f *inspection) add(p piece, wrong oracle.Mismatch) {
	format := p.tile.Format()
	offset := p.start + wrong.Index*format.Size()
	if f.wrong == 0 {
		f.firstWrong = offset
		f.damage = map[*region]*damage{}
	}
	f.wrong++

	inRegion := f.damage[p.region]
	if inRegion == nil {
		inRegion = &damage{format: format}
		f.damage[p.region] = inRegion
	}
	wrong.Index = (offset - p.region.start) / format.Size()
	inRegion.add(wrong)
	if p.region.switchMayGive(wrong) {
		inRegion.fromSwitch++
	}
}
