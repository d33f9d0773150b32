package verify

import (
	"fmt"
	"hash/crc32"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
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
	// damage is the detail of the wrong elements. A checker may leave it nil, and the host then reads them back.
	damage map[*region]*damage
}

// inspect checks the buffer, and makes sure that any wrong elements are known in detail.
func (r *Runner) inspect(buffer ccl.Buffer, want image) (inspection, error) {
	found, err := r.memory.check(buffer, want)
	if err != nil || found.wrong == 0 || found.damage != nil {
		return found, err
	}
	readBack, err := r.host.checkFrom(buffer, want, found.firstWrong)
	found.damage = readBack.damage
	return found, err
}

// isUnconfirmed reports whether the checker found wrong elements, and the host then found none.
// One of the two has misread the memory, which is a failure too.
func (f inspection) isUnconfirmed() bool { return f.wrong > 0 && len(f.damage) == 0 }

func (f inspection) describeUnconfirmed() string {
	return fmt.Sprintf("the device found %s wrong, the first at byte %d of its allocation, but the host read back the right values",
		counted(f.wrong, "element"), f.firstWrong)
}

// compare adds what it finds in host memory that holds the image's part from the offset on.
// It must be given the parts in order, and each must hold whole elements.
func (f *inspection) compare(memory []byte, offset int, want image) {
	for p := range want.within(offset, offset+len(memory)) {
		content := p.in(memory, offset)
		p.tile.Compare(content, p.skip, func(wrong oracle.Mismatch) { f.add(p, wrong) })
		if !p.region.needsDigest {
			continue
		}
		if f.digests == nil {
			f.digests = map[*region]uint32{}
		}
		f.digests[p.region] = crc32.Update(f.digests[p.region], crc32.IEEETable, content)
	}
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
