package abi

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// NamedDtype is a dtype and its name in the specs.
type NamedDtype struct {
	Name  string
	Dtype Dtype
}

// Registration only notes a package's static tables, so that it costs a program
// next to nothing at start-up. The first lookup builds the index.
var registry struct {
	sync.Mutex
	tables   [][]Variant
	names    map[string]bool
	dtypes   []NamedDtype
	masks    []*Mask
	messages []*Message
	scores   []*Score
	index    atomic.Pointer[index]
}

type index struct {
	all   []*Variant
	byKey map[packedKey][]*Variant
}

// Register adds variants. Call it from an init function. It panics, as this is a fault of
// the program, if a name is empty or taken, or a kernel is not what its op and target need.
func Register(variants ...Variant) {
	registry.Lock()
	defer registry.Unlock()
	if registry.names == nil {
		registry.names = make(map[string]bool, 2*len(variants))
	}
	for i := range variants {
		switch v := &variants[i]; {
		case v.Name == "" || registry.names[v.Name]:
			panic(fmt.Sprintf("abi: the name %q of a variant is empty or taken", v.Name))
		case v.Dim < 0:
			panic(fmt.Sprintf("abi: variant %q: Dim is %d", v.Name, v.Dim))
		case !slices.Contains([]int{0, 16, 32, 64}, v.Geometry.VectorBytes) || v.Geometry.TileRows < 0 || v.Geometry.Lanes < 0:
			panic(fmt.Sprintf("abi: variant %q: Geometry is %+v", v.Name, v.Geometry))
		case !v.hasKernel():
			panic(fmt.Sprintf("abi: variant %q: a %T is no kernel for %v on %v, or is nil", v.Name, v.Kernel, v.Op, v.Target))
		}
		registry.names[variants[i].Name] = true
	}
	registry.tables = append(registry.tables, variants)
	registry.index.Store(nil)
}

func (v *Variant) hasKernel() bool {
	if source, ok := v.Kernel.(*CUDAKernel); ok || v.Target == CUDA {
		return v.Target == CUDA && source != nil
	}
	return v.Op.takes(v.Kernel)
}

// RegisterDtypes gives dtypes their names, for listings and messages.
func RegisterDtypes(dtypes ...NamedDtype) { register(&registry.dtypes, dtypes) }

// RegisterMasks makes masks known by name.
func RegisterMasks(masks ...*Mask) { register(&registry.masks, masks) }

func register[T any](list *[]T, more []T) {
	registry.Lock()
	defer registry.Unlock()
	*list = append(*list, more...)
}

// byName returns a sorted copy of a list, in which those of one name keep the order of their registration.
func byName[T any](list *[]T, name func(T) string) []T {
	registry.Lock()
	defer registry.Unlock()
	return slices.SortedStableFunc(slices.Values(*list), func(a, b T) int { return cmp.Compare(name(a), name(b)) })
}

// Dtypes returns f32, f64 and then the registered dtypes, by name.
func Dtypes() []NamedDtype {
	return append([]NamedDtype{{"f32", F32}, {"f64", F64}}, byName(&registry.dtypes, func(d NamedDtype) string { return d.Name })...)
}

// Masks returns the registered masks, by name.
func Masks() []*Mask { return byName(&registry.masks, func(m *Mask) string { return m.Name }) }

// Variants returns every registered variant, by name. The caller must not change them.
func Variants() []*Variant { return indexed().all }

// Candidates returns the variants of a key in the order of preference: fixed
// widths first, then by priority, then by name. The caller must not change them.
func Candidates(key Key) []*Variant { return indexed().byKey[key.packed()] }

func indexed() *index {
	if ready := registry.index.Load(); ready != nil {
		return ready
	}
	registry.Lock()
	defer registry.Unlock()
	fresh := &index{byKey: map[packedKey][]*Variant{}}
	for _, table := range registry.tables {
		for i := range table {
			fresh.all = append(fresh.all, &table[i])
		}
	}
	slices.SortFunc(fresh.all, func(a, b *Variant) int { return cmp.Compare(a.Name, b.Name) })
	preferred := slices.Clone(fresh.all)
	slices.SortStableFunc(preferred, func(a, b *Variant) int {
		return cmp.Or(cmp.Compare(b.Dim, a.Dim), cmp.Compare(b.Priority, a.Priority))
	})
	for _, v := range preferred {
		fresh.byKey[v.packed()] = append(fresh.byKey[v.packed()], v)
	}
	registry.index.Store(fresh)
	return fresh
}

// packedKey is a Key without padding, which hashes several times faster.
type packedKey struct {
	words   [3]uint64
	in, out *Quantization
}

func (k Key) packed() packedKey {
	return packedKey{[3]uint64{
		k.In.packed() | uint64(k.Op)<<48 | uint64(k.Target)<<56,
		k.Out.packed() | uint64(k.Reduce)<<40 | uint64(k.Combine)<<44 | uint64(k.Form)<<48,
		k.Formula,
	}, k.In.Quantized, k.Out.Quantized}
}

func (d Dtype) packed() uint64 {
	bits := uint64(d.Exponent) | uint64(d.Mantissa)<<8 | uint64(uint16(d.Bias))<<16 | uint64(d.Specials)<<32
	if d.Saturate {
		bits |= 1 << 39
	}
	return bits
}
