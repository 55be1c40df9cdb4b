// Package cases builds seeded inputs for any kernel of package abi: every tail,
// every freedom that the contract gives the runtime, and the special values.
package cases

import (
	"cmp"
	"iter"
	"math/rand/v2"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/shapes"
)

// Case is one call of a kernel.
type Case struct {
	Operands []*Operand
	// Sums says that errors are measured against Σ|terms|, which is what the op
	// gives for the absolute values of its operands.
	Sums bool
	// Exact says that there is one right result, bit for bit, but for which NaN.
	Exact bool
	// Bind returns a pointer to the arguments, and a function that calls kernel on them.
	Bind func(kernel any, at Binding) (args any, call func())
}

func bind[A any](c *Case, arguments func(Binding) *A) {
	c.Bind = func(kernel any, at Binding) (any, func()) {
		args, run := arguments(at), kernel.(func(*A))
		return args, func() { run(args) }
	}
}

// A shape is a [shapes.Shape].
type shape struct{ width, length int }

type flavour int

const (
	ordinary  flavour = iota // finite values, in any layout
	special                  // also NaN, ±Inf, ties and extremes
	realistic                // a large packed block, with default options
)

// A kind is how to make the cases of one abi.Op.
type kind struct {
	build func(*builder)
	// length is that of a realistic block.
	length int
	// exhaust, if there is one, may build one last case, and reports whether it did.
	exhaust func(*builder) bool
}

var kinds = map[abi.Op]kind{
	abi.OpSoftmax:        {build: (*builder).softmax, length: 16},
	abi.OpSoftmaxGrad:    {build: (*builder).softmax, length: 16},
	abi.OpSpMM:           {build: (*builder).spmm, length: 16},
	abi.OpSDDMM:          {build: (*builder).sddmm, length: 512},
	abi.OpScatter:        {build: (*builder).scatter, length: 512},
	abi.OpTile:           {build: (*builder).tile, length: 64},
	abi.OpTileDot:        {build: (*builder).tileDot, length: 64},
	abi.OpOnline:         {build: (*builder).online, length: 64},
	abi.OpReweigh:        {build: (*builder).reweigh, length: 64},
	abi.OpConvert:        {build: (*builder).convert, length: 64, exhaust: (*builder).everyCode},
	abi.OpAdjust:         {build: (*builder).adjust, length: 64},
	abi.OpPropagate:      {build: (*builder).message, length: 16},
	abi.OpPropagateGrad:  {build: (*builder).message, length: 16},
	abi.OpApplyEdges:     {build: (*builder).message, length: 16},
	abi.OpApplyEdgesGrad: {build: (*builder).message, length: 16},
	abi.OpDrop:           {build: (*builder).drop, length: 64},
	abi.OpScore:          {build: (*builder).scoring, length: 64},
	abi.OpScoreGrad:      {build: (*builder).scoring, length: 64},
}

// Knows reports whether there are cases for an op.
func Knows(op abi.Op) bool { return kinds[op].build != nil }

// All yields the cases of a variant from small to large, the same ones every time.
func All(v *abi.Variant) iter.Seq[*Case] {
	v = withDefaults(v)
	return func(yield func(*Case) bool) {
		random := rand.New(rand.NewPCG(uint64(v.Op), uint64(v.Dim)))
		for _, size := range shapes.Of(v, random) {
			s := shape{ints.RoundUp(size.Width, shapes.Grain(v)), size.Length}
			for _, b := range thinned(v, s, random) {
				b.Variant, b.Case, b.Rand, b.shape = v, &Case{}, random, s
				if kinds[v.Op].build(&b); !yield(b.Case) {
					return
				}
			}
		}
		b := &builder{Variant: v, Case: &Case{}, Rand: random}
		if exhaust := kinds[v.Op].exhaust; exhaust != nil && exhaust(b) {
			yield(b.Case)
		}
	}
}

func withDefaults(v *abi.Variant) *abi.Variant {
	filled := *v
	filled.Geometry = v.Geometry.WithDefaults()
	return &filled
}

// variations returns the cases of one shape. The two flavours have opposite toggles,
// so that every tail sees both. A very long row is there for its sum alone.
func variations(v *abi.Variant, s shape, random *rand.Rand) []builder {
	toggle := random.IntN(2) == 0
	all := []builder{{flavour: ordinary, toggle: toggle}, {flavour: special, toggle: !toggle}}
	if s.length > 4096 {
		return all[:1]
	}
	if v.Form&abi.Stats != 0 {
		for _, phase := range []abi.Phase{abi.Measure, abi.Finish} {
			b := all[random.IntN(2)]
			b.phase = phase
			all = append(all, b)
		}
	}
	return all
}

// Realistic returns a block of typical work that fits in the near caches, and its dim.
func Realistic(v *abi.Variant) (c *Case, dim int) {
	v = withDefaults(v)
	s := shape{width: ints.RoundUp(cmp.Or(v.Dim, 64), shapes.Grain(v)), length: kinds[v.Op].length}
	dim = s.width
	switch {
	case shapes.DimIsLength(v):
		dim = cmp.Or(v.Dim, 1024)
		s = shape{1, dim}
	case v.Form&abi.Braided != 0:
		s = shape{cmp.Or(v.Dim, 1), 5}
		dim = s.width
	case v.Form&abi.Inner != 0:
		dim = cmp.Or(v.Dim, 8)
		s.width = dim
	}
	b := &builder{Variant: v, Case: &Case{}, Rand: rand.New(rand.NewPCG(1, 1)), shape: s, flavour: realistic}
	kinds[v.Op].build(b)
	return b.Case, dim
}
