package minifloat_test

import (
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/x448/float16"

	"github.com/allcheck/allcheck/internal/minifloat"
)

func TestFloat16AgreesWithAnIndependentLibrary(t *testing.T) {
	for bits := range 1 << 16 {
		got := minifloat.Float16.Decode(uint16(bits))
		want := float64(float16.Frombits(uint16(bits)).Float32())
		areBothNaN := math.IsNaN(got) && math.IsNaN(want)
		if math.Float64bits(got) != math.Float64bits(want) && !areBothNaN {
			t.Fatalf("Decode(%#x) = %v, want %v", bits, got, want)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		// Clearing low bits makes ties common.
		value := math.Float32frombits(random.Uint32() &^ (1<<random.IntN(14) - 1))
		want := float16.Fromfloat32(value)
		if got := minifloat.Float16.Encode(float64(value)); got != want.Bits() && !want.IsNaN() {
			t.Fatalf("Encode(%v) = %#x, want %#x", value, got, want.Bits())
		}
	}
}

func TestBFloat16IsTheTopHalfOfAFloat32(t *testing.T) {
	for bits := range uint32(1 << 16) {
		want := float64(math.Float32frombits(bits << 16))
		if math.IsNaN(want) {
			continue
		}
		if got := minifloat.BFloat16.Decode(uint16(bits)); got != want || minifloat.BFloat16.Encode(want) != uint16(bits) {
			t.Fatalf("%#x decodes to %v and encodes to %#x, want %v", bits, got, minifloat.BFloat16.Encode(want), want)
		}
	}
}

func TestFloat8Limits(t *testing.T) {
	g := NewWithT(t)
	round := func(f minifloat.Format, value float64) float64 { return f.Decode(f.Encode(value)) }
	g.Expect(minifloat.E4M3.Decode(0x7e)).To(Equal(448.0))
	g.Expect(minifloat.E4M3.Decode(0x01)).To(Equal(0x1p-9))
	g.Expect(math.IsNaN(minifloat.E4M3.Decode(0xff))).To(BeTrue())
	g.Expect(round(minifloat.E4M3, 448+18)).To(Equal(448.0))
	g.Expect(round(minifloat.E4M3, 17)).To(Equal(16.0))
	g.Expect(round(minifloat.E4M3, 19)).To(Equal(20.0))
	g.Expect(minifloat.E5M2.Decode(0x7c)).To(Equal(math.Inf(1)))
	g.Expect(round(minifloat.E5M2, -1e9)).To(Equal(-57344.0))
}
