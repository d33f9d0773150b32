package verify

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

const (
	// samplePeriod is how many of the kernels' fills, or checks, there are to one that the host checks too.
	// It is prime, so that it falls in with no pattern of calls.
	samplePeriod = 17
	// sampleSize is the most that the host checks of one image, since it reads about a hundred times as slowly as a GPU.
	sampleSize = 16 << 20
	// probeSize is how much of a buffer a probe changes, to try a kernel on it.
	probeSize = 32 << 10
	// sampleAlignment keeps whole elements together.
	sampleAlignment = 8
)

// A sample is the part of an image between two offsets.
type sample struct {
	start, end int
	// random varies from one sample to the next.
	random uint64
}

// part returns at most so many bytes of the sample, from a random place in it.
func (s sample) part(size int) sample {
	spare := max(s.end-s.start-size, 0)
	start := s.start + int(oracle.Below(uint64(spare/sampleAlignment+1), s.random))*sampleAlignment
	return sample{start: start, end: min(start+size, s.end), random: oracle.Mix(s.random, 0)}
}

// sampleAround returns a probe's worth of an image of that size, which has the offset in it.
func sampleAround(offset, size int) sample {
	start := offset - offset%probeSize
	return sample{start: start, end: min(start+probeSize, size)}
}

// sampler chooses what the host checks too. The first image that it is asked about is a sample.
type sampler struct {
	count    int
	takesAll bool
}

// next returns the sample of the next image, which has that size, and whether one is due.
func (s *sampler) next(size int) (chosen sample, isDue bool) {
	all := sample{end: size, random: oracle.Mix(uint64(size), s.count)}
	isDue = s.count%samplePeriod == 0
	s.count++
	if s.takesAll {
		s.takesAll = false
		return all, true
	}
	return all.part(sampleSize), isDue
}

// takeAllOfNext makes the whole of the next image a sample, however large it is.
func (s *sampler) takeAllOfNext() { s.takesAll = true }

// confirmFill returns a [disagreement] unless the sample holds what the kernel was to put there.
func (c *deviceChecker) confirmFill(buffer ccl.Buffer, content image, s sample) error {
	byHost, err := c.host.checkRange(buffer, content, s.start, s.end)
	if err != nil || byHost.wrong == 0 {
		return err
	}
	return disagreef("after the kernel's fill, the host found %s", describeWrong(byHost.wrong, byHost.firstWrong))
}

// confirmCheck returns a [disagreement] unless the host finds in the sample what the kernel has found in the whole image,
// and the kernel then finds an error that is planted there.
func (c *deviceChecker) confirmCheck(buffer ccl.Buffer, want image, byKernel inspection, s sample) error {
	if byKernel.wrong > 0 {
		s.start, s.end = 0, want.size()
	}
	byHost, err := c.host.checkRange(buffer, want, s.start, s.end)
	if err != nil {
		return err
	}
	if s.end-s.start < want.size() { // the digests of a part say nothing of the whole's
		byKernel.sums, byHost.sums = nil, nil
	}
	if err := agreement(byKernel, byHost); err != nil {
		return err
	}
	return c.probeCheck(buffer, want, s.part(probeSize))
}

// probeCheck inverts one byte of the sample, and returns a [disagreement] unless the kernel then finds there what the host would.
// While the library is right, nothing else could show a kernel that misses errors.
func (c *deviceChecker) probeCheck(buffer ccl.Buffer, want image, s sample) error {
	return c.probe(buffer, s, func(memory []byte) error {
		// The last byte of a word is the top one of an element of any size, so inverting it all but always leaves a bound.
		at := min(int(oracle.Below(uint64(len(memory)), s.random))|(sampleAlignment-1), len(memory)-1)
		memory[at] = ^memory[at]
		if err := c.host.device.Write(buffer.Slice(s.start, len(memory)), memory); err != nil {
			return err
		}
		byKernel, err := c.kernels.checkRange(buffer, want, s.start, s.end)
		if err != nil {
			return err
		}
		var byHost inspection
		byHost.compare(memory, s.start, want)
		return withPlantedErrors(agreement(byKernel, byHost))
	})
}

// probeFill has the kernel fill the sample, and returns a [disagreement] if that is wrong.
// It is for where wrong elements have been found, so that the library is not blamed for a wrong fill.
func (c *deviceChecker) probeFill(buffer ccl.Buffer, content image, s sample) error {
	return c.probe(buffer, s, func([]byte) error {
		if err := c.kernels.fillRange(buffer, content, s.start, s.end); err != nil {
			return err
		}
		return c.confirmFill(buffer, content, s)
	})
}

// probe gives try a copy of what the sample holds, and lets it change both. Unless the device fails, it then restores the sample.
func (c *deviceChecker) probe(buffer ccl.Buffer, s sample, try func(memory []byte) error) error {
	part, original := buffer.Slice(s.start, s.end-s.start), make([]byte, s.end-s.start)
	if err := c.host.device.Read(part, original); err != nil {
		return err
	}
	err := try(slices.Clone(original))
	if err != nil && !isDisagreement(err) {
		return err
	}
	return cmp.Or(c.host.device.Write(part, original), err)
}

// agreement returns a [disagreement] unless the two have found the same.
func agreement(byKernel, byHost inspection) error {
	if byKernel.wrong != byHost.wrong || byKernel.firstWrong != byHost.firstWrong {
		return disagreef("the kernel found %s, and the host %s",
			describeWrong(byKernel.wrong, byKernel.firstWrong), describeWrong(byHost.wrong, byHost.firstWrong))
	}
	if !maps.Equal(byKernel.sums, byHost.sums) {
		return disagreef("the kernel's checksum of an output is not the host's")
	}
	return nil
}

// withPlantedErrors says of a [disagreement] that the wrong elements were the harness's own. It returns any other error, or nil, as it is.
func withPlantedErrors(err error) error {
	if !isDisagreement(err) {
		return err
	}
	return disagreef("where errors were planted, %v", err)
}
