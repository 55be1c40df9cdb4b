package abi

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func emptyRegistry(t *testing.T) {
	reset := func() {
		registry.tables, registry.names, registry.dtypes, registry.masks = nil, nil, nil, nil
		registry.index.Store(nil)
	}
	reset()
	t.Cleanup(reset)
}

func names(variants []*Variant) string {
	var all []string
	for _, v := range variants {
		all = append(all, v.Name)
	}
	return strings.Join(all, " ")
}

func TestCandidatesGoByWidthThenPriorityThenName(t *testing.T) {
	emptyRegistry(t)
	key, kernel := Key{Op: OpSpMM, In: F32, Out: F32}, func(*SpMM) {}
	Register(Variant{Name: "c", Key: key, Kernel: kernel}, Variant{Name: "d", Key: key, Priority: 1, Kernel: kernel})
	if got := names(Candidates(key)); got != "d c" {
		t.Errorf("got %s", got)
	}
	Register(Variant{Name: "e", Key: key, Dim: 8, Kernel: kernel}, Variant{Name: "b", Key: key, Kernel: kernel}, Variant{Name: "a", Key: Key{Op: OpSpMM}, Kernel: kernel})
	if got := names(Candidates(key)); got != "e d b c" {
		t.Errorf("after a second registration, got %s", got)
	}
	if got := names(Variants()); got != "a b c d e" {
		t.Errorf("all variants are %s", got)
	}
}

func TestEveryFieldOfAKeyTellsVariantsApart(t *testing.T) {
	emptyRegistry(t)
	keys := []Key{{}, {Op: OpConvert}, {Op: OpSoftmax}, {Reduce: Mean}, {Reduce: Min}, {Combine: Add}, {Combine: Rectify}}
	for form := Inner; form <= Picked; form <<= 1 {
		keys = append(keys, Key{Form: form})
	}
	for _, d := range []Dtype{{Exponent: 1}, {Mantissa: 1}, {Bias: 1}, {Bias: -1}, {Specials: NaNOnly}, {Specials: FNUZ}, {Saturate: true}} {
		keys = append(keys, Key{In: d}, Key{Out: d})
	}
	for i := range keys {
		keys[i].Target = CUDA // which needs no function
		Register(Variant{Name: fmt.Sprint(i), Key: keys[i], Kernel: &CUDAKernel{}})
	}
	for i, key := range keys {
		if got := names(Candidates(key)); got != fmt.Sprint(i) {
			t.Errorf("key %d finds %q", i, got)
		}
		if key.Target = AVX2; Candidates(key) != nil {
			t.Errorf("key %d finds a variant of another target", i)
		}
	}
}

func TestRegisterRefusesAKernelOfAnotherOp(t *testing.T) {
	emptyRegistry(t)
	defer func() {
		if message := fmt.Sprint(recover()); !strings.Contains(message, `"mine"`) || len(Variants()) != 0 {
			t.Errorf("got %s, and the variants %q", message, names(Variants()))
		}
	}()
	Register(Variant{Name: "mine", Key: Key{Op: OpSpMM}, Kernel: func(*SDDMM) {}})
}

func TestDtypesAndMasksGoByName(t *testing.T) {
	emptyRegistry(t)
	half, brain := Dtype{Exponent: 5, Mantissa: 10, Bias: 15}, Dtype{Exponent: 8, Mantissa: 7, Bias: 127}
	if got := half.String(); got != "e5m10 (bias 15)" {
		t.Errorf("a dtype without a name is %q", got)
	}
	RegisterDtypes(NamedDtype{"f16", half}, NamedDtype{"bf16", brain})
	if got := Dtypes(); !slices.Equal(got, []NamedDtype{{"f32", F32}, {"f64", F64}, {"bf16", brain}, {"f16", half}}) || half.String() != "f16" {
		t.Errorf("got %v", got)
	}
	window, causal := &Mask{Name: "window"}, &Mask{Name: "causal"}
	if RegisterMasks(window, causal); !slices.Equal(Masks(), []*Mask{causal, window}) {
		t.Errorf("got %v", Masks())
	}
}

func TestRegisterRefusesWhatCouldNotBeSelectedSoundly(t *testing.T) {
	emptyRegistry(t)
	key, kernel := Key{Op: OpSpMM}, func(*SpMM) {}
	for name, variants := range map[string][]Variant{
		"no name":               {{Key: key, Kernel: kernel}},
		"one name twice":        {{Name: "twice", Key: key, Kernel: kernel}, {Name: "twice", Key: key, Kernel: kernel}},
		"a nil function":        {{Name: "nil", Key: key, Kernel: (func(*SpMM))(nil)}},
		"a negative width":      {{Name: "negative", Key: key, Dim: -1, Kernel: kernel}},
		"a function on the GPU": {{Name: "gpu", Key: Key{Op: OpSpMM, Target: CUDA}, Kernel: kernel}},
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("it was registered")
				}
			}()
			Register(variants...)
		})
	}
}
