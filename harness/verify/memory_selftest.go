package verify

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

const (
	// selfTestMargin is what lies at each end of the self-test's buffer, which the fill must leave alone.
	selfTestMargin = 21
	// selfTestScraps is how many tiny pieces the self-test has. They outnumber any GPU's warps, so that each warp takes several.
	selfTestScraps = 6000
)

// selfTest is an image with a piece of each kind that the kernels tell apart, and the host's copy of a buffer for it.
type selfTest struct {
	kernels *kernelChecker
	device  ccl.Device
	buffer  ccl.Buffer
	memory  []byte

	image image
	// results are the pieces in which an element may have several values.
	results []selfTestResult
	// typed counts the pieces before the scraps.
	typed int
}

type selfTestResult struct {
	piece
	data *oracle.Data
}

// testKernels has them fill a buffer, and check it with and without planted errors. It returns a [disagreement] if they
// do anything else than the host would. No call may be pending on the device.
func testKernels(k *kernelChecker, device ccl.Device) error {
	t := selfTest{kernels: k, device: device}
	if err := t.layOut(); err != nil {
		return err
	}
	var err error
	t.buffer, err = device.Alloc(ccl.Local, t.image.size())
	if err != nil {
		return err
	}
	t.memory = make([]byte, t.image.size())
	err = t.testFill()
	if err == nil {
		err = t.testCheck()
	}
	if !errors.Is(err, ccl.ErrTimeout) { // a free would wait for the kernel
		keepFirst(&err, device.Free(t.buffer))
	}
	return err
}

// layOut makes the image. Its pieces start at every alignment, and some are far enough into their data to need 64 bits.
func (t *selfTest) layOut() error {
	const ranks, long, short, farIn = 2, 2600, 200, 1<<33 + 5
	guards := oracle.NewMoved(ccl.Uint8, oracle.Exact, 1, 0).Inputs(0, 0, math.MaxInt)
	t.add(guards, 2*selfTestMargin, false)
	for i, dtype := range ccl.DTypes() {
		size, seed := dtype.Size(), oracle.Mix(1, i)
		t.add(guards, size+(size-t.image.size()%size)%size, false)
		t.add(oracle.NewMoved(dtype, oracle.Exact, ranks, seed).Inputs(1, farIn, long), long*size, i%2 == 0)
		for _, kind := range []struct {
			values oracle.Values
			count  int
		}{{oracle.Inexact, long / 2}, {oracle.Extreme, short}} {
			data, err := oracle.New(dtype, ccl.Sum, kind.values, ranks, seed)
			if err != nil {
				return err
			}
			result := t.add(data.Results(0, kind.count), kind.count*size, kind.values == oracle.Inexact)
			t.results = append(t.results, selfTestResult{piece: result, data: data})
		}
	}
	t.typed = len(t.image)
	scraps := &region{start: t.image.size()}
	for i := range selfTestScraps {
		start := t.image.size()
		t.image = append(t.image, piece{start: start, end: start + 1 + i%19, tile: guards, skip: start, region: scraps})
	}
	t.add(guards, 2*selfTestMargin, false)
	return nil
}

// add appends a piece that is a region of its own, and returns it.
func (t *selfTest) add(tile *oracle.Tile, size int, needsDigest bool) piece {
	t.image = append(t.image, imageOf(&region{start: t.image.size(), size: size, needsDigest: needsDigest}, tile)...)
	return t.image[len(t.image)-1]
}

// testFill leaves the image's content in the host's copy.
func (t *selfTest) testFill() error {
	t.image.render(t.memory, 0)
	start, end := selfTestMargin, len(t.memory)-selfTestMargin
	got := make([]byte, len(t.memory))
	for i, value := range t.memory {
		got[i] = ^value
	}
	want := slices.Concat(got[:start], t.memory[start:end], got[end:])
	if err := t.device.Write(t.buffer, got); err != nil {
		return err
	}
	if err := t.kernels.fillRange(t.buffer, t.image, start, end); err != nil {
		return err
	}
	if err := t.device.Read(t.buffer, got); err != nil {
		return err
	}
	if bytes.Equal(got, want) {
		return nil
	}
	at := 0
	for got[at] == want[at] {
		at++
	}
	return disagreef("after the kernel's fill, byte %d is %#02x, want %#02x", at, got[at], want[at])
}

// testCheck starts with all right, then plants one error in the last byte, and then adds some in every kind of piece.
func (t *selfTest) testCheck() error {
	t.storeInResults(3, func(allowed oracle.Interval) uint64 { return allowed.High })
	if err := t.compareChecks(); err != nil {
		return err
	}
	t.memory[len(t.memory)-1] ^= 1
	if err := t.compareChecks(); err != nil {
		return withPlantedErrors(err)
	}
	t.storeInResults(41, func(allowed oracle.Interval) uint64 { return allowed.High + 1 })
	t.storeInResults(43, func(allowed oracle.Interval) uint64 { return allowed.Low - 1 })
	for _, p := range t.image[2:t.typed] {
		t.memory[p.start] ^= 0xff
		t.memory[(p.start+p.end)/2] ^= 1
		t.memory[p.end-1] ^= 0x80
	}
	return withPlantedErrors(t.compareChecks())
}

// storeInResults sets one of each so many elements of the results to what choose makes of the values that it may have.
func (t *selfTest) storeInResults(stride int, choose func(oracle.Interval) uint64) {
	for _, result := range t.results {
		size, content := result.tile.Format().Size(), result.in(t.memory, 0)
		for i := stride - 1; i*size < len(content); i += stride {
			element := choose(result.data.Expected(i))
			for at := range size {
				content[i*size+at] = byte(element >> (8 * at))
			}
		}
	}
}

// compareChecks gives the device the host's copy, and returns a [disagreement] unless both find the same in it.
func (t *selfTest) compareChecks() error {
	if err := t.device.Write(t.buffer, t.memory); err != nil {
		return err
	}
	byKernel, err := t.kernels.checkRange(t.buffer, t.image, 0, len(t.memory))
	if err != nil {
		return err
	}
	var byHost inspection
	byHost.compare(t.memory, 0, t.image)
	return agreement(byKernel, byHost)
}
