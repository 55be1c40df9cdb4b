package dispatch

import (
	"testing"

	"github.com/kgen/kgen/runtime/abi"
)

var dtypes uint8

// register gives some variants of softmax a dtype of their own, and returns their key.
func register(variants ...abi.Variant) abi.Key {
	dtypes++
	dtype := abi.Dtype{Exponent: 5, Mantissa: 2, Bias: int16(dtypes)}
	for _, v := range variants {
		v.Name, v.Op, v.In, v.Out, v.Kernel = string(rune('A'+dtypes))+v.Name, abi.OpSoftmax, dtype, dtype, func(*abi.Softmax) {}
		abi.Register(v)
	}
	return abi.Key{Op: abi.OpSoftmax, In: dtype, Out: dtype}
}

func variant(name string, target abi.Target, dim, priority int) abi.Variant {
	return abi.Variant{Name: name, Key: abi.Key{Target: target}, Dim: dim, Priority: priority}
}

var selector = Selector{targets: []abi.Target{abi.AVX512, abi.AVX2, abi.Go}}

func TestAWiderTargetDisplacesOnlyItsEquals(t *testing.T) {
	wide := variant("kgen.softmax_avx512", abi.AVX512, 0, 0)
	for _, c := range []struct {
		rival abi.Variant
		wins  bool
	}{
		{variant("kgen.softmax_avx2", abi.AVX2, 0, 0), false},
		{variant("mine.preferred", abi.AVX2, 0, 1), true},
		{variant("mine.fixed", abi.AVX2, 8, 0), true},
		{variant("mine.another_width", abi.AVX2, 9, 5), false},
		{variant("mine.in_go", abi.Go, 8, 5), false},
	} {
		if got := selector.Best(register(wide, c.rival), 8); (got.Target == c.rival.Target) != c.wins {
			t.Errorf("beside %s, the choice is %s", c.rival.Name, got.Name)
		}
	}
}

func TestNEONDisplacesNoGoKernelThatHasAPriority(t *testing.T) {
	onArm := Selector{targets: []abi.Target{abi.NEON, abi.Go}}
	for _, c := range []struct {
		inGo, neon abi.Variant
		want       abi.Target
	}{
		{variant("mine.preferred", abi.Go, 0, 1), variant("kgen.softmax_d8_neon", abi.NEON, 8, 0), abi.Go},
		{variant("mine.plain", abi.Go, 8, 0), variant("mine.came_along_neon", abi.NEON, 0, -1), abi.NEON},
		{variant("mine.fallback", abi.Go, 0, 2), variant("mine.by_hand", abi.NEON, 0, 2), abi.NEON},
	} {
		if got := onArm.Best(register(c.inGo, c.neon), 8); got.Target != c.want {
			t.Errorf("of %s and %s, the choice is %s", c.inGo.Name, c.neon.Name, got.Name)
		}
	}
}

func TestAShortcutYieldsOnlyToAVariantThatMeansItsCase(t *testing.T) {
	braided := variant("kgen.softmax_braided_avx2", abi.AVX2, 1, 0)
	braided.Form = abi.Braided
	for _, c := range []struct {
		general abi.Variant
		yields  bool
	}{
		{variant("kgen.softmax_avx2", abi.AVX2, 0, 0), false},
		{variant("mine.softmax_avx2", abi.AVX2, 0, 1), false},
		{variant("mine.softmax_d1_avx2", abi.AVX2, 1, 1), true},
		{variant("mine.by_hand", abi.AVX2, 0, 1), true},
		{variant("mine.as_a_last_resort", abi.AVX2, 0, -1), false},
	} {
		key := register(braided, c.general)
		general := selector.Best(key, 1)
		key.Form = abi.Braided
		if got := selector.Shortcut(key, 1, general, nil); (got == nil) != c.yields {
			t.Errorf("beside %s, the shortcut is %v", general.Name, got)
		}
	}
}

func TestANarrowerVectorIsTakenWhereTheWiderGainsNothing(t *testing.T) {
	wide := variant("kgen.softmax_avx512", abi.AVX512, 0, 0)
	wide.Geometry.VectorBytes = 64
	key := register(wide, variant("kgen.softmax_avx2", abi.AVX2, 0, 0))
	for width, want := range map[int]abi.Target{AnyWidth: abi.AVX512, 1: abi.AVX2, 8: abi.AVX2, 9: abi.AVX512} {
		if got := selector.Best(key, width); got.Target != want {
			t.Errorf("width %d runs %s", width, got.Name)
		}
	}
	for bytes, want := range map[int]abi.Target{64: abi.AVX512, 96: abi.AVX2, 100: abi.AVX512} {
		if got := selector.Aligned(selector.Best(key, AnyWidth), AnyWidth, bytes); got.Target != want {
			t.Errorf("rows of %d bytes are streamed by %s", bytes, got.Name)
		}
	}
}
