package cases

import (
	"cmp"
	"math"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/ints"
)

func (b *builder) tile() {
	rows, depth, dtype := b.Geometry.TileRows*choose(b, 3, 1, 1, 2), max(b.length, 1), b.In.Compute()
	var a, col, pick *Operand
	if apart := choose(b, 1, 1, 1, 2); b.oneIn(2) { // with a gap, neither axis has adjacent elements
		a = b.input("A", dtype, b.frame(depth, (rows-1)*apart+1), b.uniform)
		a.Stride, a.Step = apart, a.Stride
	} else {
		a = b.input("A", dtype, b.frame(rows, (depth-1)*apart+1), b.uniform)
		a.Step = apart
	}
	nodes, run := depth, 1
	if b.has(abi.Picked) {
		for run = choose(b, 16, 1, 3, 4, depth); depth%run != 0; {
			run--
		}
		pick = b.ints("Pick", b.indices(depth, depth-run+1))
	}
	if b.has(abi.Indexed) {
		nodes = b.nodes(depth) + run - 1
		col = b.ints("Col", b.indices(depth, nodes-run+1))
	}
	right := b.input("B", b.In, b.frame(nodes, b.width), b.uniform)
	alpha, beta := b.alpha(), b.beta()
	dst := b.destination(dtype, b.frame(rows, b.width), beta)
	b.Sums = true
	bind(b.Case, func(at Binding) *abi.Tile {
		return &abi.Tile{
			Rows: rows, Depth: depth, Width: b.width, Dst: at.matrix(dst), A: at.grid(a), B: at.matrix(right),
			Col: at.ints(col), Alpha: at.factor(alpha), Beta: at.factor(beta), Pick: at.ints(pick), Run: run, Soon: at.rowsToCome(right), Next: at.rowsToCome(right),
		}
	})
}

// rowsToCome returns a hint to prefetch, most of whose rows do not exist.
func (at Binding) rowsToCome(first *Operand) abi.Matrix {
	if !at.Hints {
		return abi.Matrix{}
	}
	return abi.Matrix{Data: at.pointer(first), Stride: 4096}
}

func (b *builder) tileDot() {
	n, dtype := (max(b.length, 1)+1)&^1, b.In.Compute()
	nodes := b.nodes(n)
	col := b.ints("Col", b.indices(n, nodes))
	x := b.input("X", dtype, b.frame(b.Geometry.TileRows, b.width), b.uniform)
	y := b.input("Y", b.In, b.frame(nodes, b.width), b.uniform)
	dst := b.output("Dst", dtype, frame{n, b.Geometry.TileRows, b.Geometry.TileRows}, nil)
	b.Sums = true
	bind(b.Case, func(at Binding) *abi.TileDot {
		return &abi.TileDot{Col: at.ints(col), Width: b.width, Dst: at.pointer(dst), X: at.matrix(x), Y: at.matrix(y), Next: at.rowsToCome(y)}
	})
}

func (b *builder) score() float64 { return 8 * b.uniform() }

func (b *builder) online() {
	steps, depth, dtype := max(b.length, 1), choose(b, b.width, b.width, 0), b.In.Compute()
	lanes := b.Geometry.Lanes
	packed := func(name string, rows int, draw func() float64) *Operand {
		return b.output(name, dtype, frame{rows, lanes, lanes}, draw)
	}
	scores, out := packed("Scores", steps, b.score), packed("Out", depth, b.uniform)
	top, sum := packed("Top", 1, b.score), packed("Sum", 1, func() float64 { return 1 + b.Float64() })
	for lane := range lanes {
		if b.oneIn(3) {
			top.set(lane, -Largest(dtype))
			sum.set(lane, 0)
		}
		if b.flavour != special {
			continue
		}
		value, every := choose(b, -inf, -inf, -Largest(dtype), -1000, nan, inf), b.oneIn(2)
		for step, chosen := 0, b.IntN(steps); step < steps; step++ {
			if every || step == chosen {
				scores.set(step*lanes+lane, value)
			}
		}
		if value < inf {
			continue
		}
		for _, o := range []*Operand{scores, out, top} { // only Sum is specified
			for i := lane; i < o.Len(); i += lanes {
				o.measureAgainst(i, inf)
			}
		}
	}
	bind(b.Case, func(at Binding) *abi.Online {
		return &abi.Online{Steps: steps, Depth: depth, Scores: at.pointer(scores), Out: at.pointer(out), Top: at.pointer(top), Sum: at.pointer(sum)}
	})
}

func (b *builder) reweigh() {
	rows, dtype := max(b.length, 1), b.In.Compute()
	score := func() float64 {
		if b.flavour == special && b.oneIn(4) {
			return choose(b, -inf, -Largest(dtype), -1000, 1000)
		}
		return b.score()
	}
	own := func() frame { return b.frame(rows, b.width) }
	shared := func() frame { return frame{rows, b.width, choose(b, 0, b.width+b.gap())} }
	var col, gathered *Operand
	if b.has(abi.Indexed) {
		nodes := b.nodes(rows)
		queries := b.frame(nodes, b.width)
		own, shared = func() frame { return frame{rows, b.width, b.width} }, func() frame { return queries }
		col, gathered = b.ints("Col", b.indices(rows, nodes)), b.output("Gathered", dtype, own(), nil)
	}
	scores := b.output("Scores", dtype, own(), score)
	grads := b.output("Grads", dtype, own(), b.uniform)
	top := b.finite("Top", dtype, shared(), func() float64 {
		if b.flavour == special && b.oneIn(8) {
			return -Largest(dtype)
		}
		return 6 + 2*b.uniform()
	})
	inverse := b.finite("Inverse", dtype, shared(), func() float64 {
		if b.flavour == special && b.oneIn(8) {
			return choose(b, 0, nan)
		}
		return b.Float64()
	})
	delta := b.finite("Delta", dtype, shared(), b.uniform)
	bind(b.Case, func(at Binding) *abi.Reweigh {
		return &abi.Reweigh{
			Rows: rows, Width: b.width, Scores: at.matrix(scores), Grads: at.matrix(grads),
			Top: at.matrix(top), Inverse: at.matrix(inverse), Delta: at.matrix(delta),
			Col: at.ints(col), Gathered: at.pointer(gathered), Far: at.Hints,
		}
	})
}

func (b *builder) convert() {
	rows := max(b.length, 1)
	if b.has(abi.Transposed) {
		rows += choose(b, 0, 0, 7, 16) * b.growth()
	}
	f := b.frame(rows, b.width)
	if b.Out.Quantized != nil {
		b.converting(f, b.quantizable(f))
		return
	}
	b.converting(f, b.input("Src", b.In, f, b.score))
}

func (b *builder) converting(f frame, src *Operand) {
	var dst *Operand
	switch {
	case b.Out.Quantized != nil:
		dst = b.codedOutput(f)
	case b.has(abi.Transposed):
		dst = b.output("Dst", b.Out, b.frame(f.width, f.rows), nil)
	case b.has(abi.Accumulate):
		dst = b.output("Dst", b.Out, b.frame(f.rows, f.width), b.score)
	default:
		dst = b.output("Dst", b.Out, b.frame(f.rows, f.width), nil)
	}
	b.Exact = !few || b.Out.String() != "f16" // Bochs 2.7 differs from CPUs in the last bit of some values that it rounds to f16
	bind(b.Case, func(at Binding) *abi.Convert {
		a := &abi.Convert{Rows: f.rows, Width: f.width, Dst: at.matrix(dst), Src: at.matrix(src)}
		a.Stream = at.Hints && b.Out.Quantized == nil && (int(uintptr(a.Dst.Data))|a.Dst.Stride|a.Width*b.Out.Size())%64 == 0
		return a
	})
}

// everyCode converts every code of a narrow In, or the hard inputs of a narrow Out.
func (b *builder) everyCode() bool {
	if b.In == b.Out || b.Form != 0 || b.Out.Quantized != nil {
		return false
	}
	if b.In.Quantized != nil {
		b.converting(b.everyByte())
		return true
	}
	var codes []uint32
	if b.In.Size() <= 2 {
		for code := range uint32(1) << (8 * b.In.Size()) {
			codes = append(codes, code)
		}
	} else {
		codes = boundaries(b.Out)
	}
	width := cmp.Or(b.Dim, 1021)
	f := frame{ints.CeilDiv(len(codes), width), width, width}
	src := b.floats("Src", b.In, f.elements())
	src.Stride = width
	for i, code := range codes {
		src.setBits(i, uint64(code))
	}
	b.converting(f, src)
	return true
}

// Ties returns the points halfway between the finite values of a narrow dtype:
// entry c lies above code c. The last is where the dtype overflows.
func Ties(d abi.Dtype) []float64 {
	ties := make([]float64, int(d.Largest())+1)
	for code := range ties {
		exponent := max(code>>d.Mantissa, 1) - int(d.Bias)
		ties[code] = float64(d.Decode(uint16(code))) + math.Ldexp(0.5, exponent-int(d.Mantissa))
	}
	return ties
}

// boundaries returns the bits of the float32 values that are hard to round to a
// narrow dtype, in both signs: each of its values, each tie and the neighbours of
// that, the ends of float32, and NaNs that a careless rounding turns into numbers.
func boundaries(d abi.Dtype) []uint32 {
	all := []uint32{1, 0x007fffff, 0x00800000, 0x7f7fffff, 0x7f800000, 0x7f800001, 0x7f808000, 0x7fc00000, 0x7fffffff}
	for code, tie := range Ties(d) {
		bits := math.Float32bits(float32(tie))
		all = append(all, math.Float32bits(d.Decode(uint16(code))), bits-1, bits, bits+1)
	}
	for _, bits := range all {
		all = append(all, bits|1<<31)
	}
	return all
}
