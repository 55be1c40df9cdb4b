package plan

import (
	"slices"

	"github.com/kgen/kgen/runtime/abi"
)

// A cpuTarget is an instruction set, and the rule of which kernels it gets.
type cpuTarget struct {
	arch string // as GOARCH names it
	// geometry returns the shape in which v works on the target, and whether v pays there.
	geometry func(v *Variant) (g abi.Geometry, pays bool)
	// narrower gets the kernels that do not pay, unless it is Go. A CPU that has the target has this one too.
	narrower abi.Target
	// tune, if set, changes the default tuning, which suits vectors of 32 bytes or more.
	tune func(v *Variant)
}

var cpuTargets = map[abi.Target]cpuTarget{
	abi.AVX2:   {arch: "amd64", geometry: onAVX2},
	abi.AVX512: {arch: "amd64", geometry: onAVX512, narrower: abi.AVX2},
	abi.NEON:   {arch: "arm64", geometry: onNEON, tune: tuneNEON},
}

// Architectures returns those of the CPU targets, as GOARCH names them.
func Architectures() (all []string) {
	for _, target := range cpuTargets {
		all = append(all, target.arch)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Arch returns the architecture of a CPU variant.
func (v *Variant) Arch() string { return cpuTargets[v.Target].arch }

func onAVX2(v *Variant) (abi.Geometry, bool) { return abi.Geometry{}, v.suits(32) }

// onAVX512 admits the kernels that are bound by arithmetic, or by loads of whole vectors. Those that mostly
// copy gain nothing, and lose where rows do not start on a cache line.
func onAVX512(v *Variant) (abi.Geometry, bool) {
	g := abi.Geometry{VectorBytes: 64}
	narrow, wide := v.In.Narrow() || v.Out.Narrow(), v.Dim == 0 || v.Has(abi.Heads) || v.Dim >= 16
	pays := true
	switch v.Op {
	case abi.OpSoftmax, abi.OpSoftmaxGrad:
		// These kernels are large, so a form that is seldom used together with Log or f64 is not worth a second one.
		seldom := v.Has(abi.Log) && v.Form != abi.Log || v.Key.In == abi.F64 && v.Form&^abi.Braided != 0
		pays = !seldom && (v.Op == abi.OpSoftmax || narrow || v.Has(abi.Log))
	case abi.OpSpMM, abi.OpSDDMM:
		pays = wide && v.Combine == abi.Dot && !v.Has(abi.Select)
	case abi.OpScore, abi.OpScoreGrad:
		pays = v.Key.In != abi.F64
	case abi.OpPropagate, abi.OpPropagateGrad, abi.OpApplyEdges, abi.OpApplyEdgesGrad:
		pays = v.Key.In != abi.F64 && v.Reduce != abi.Max && !v.Has(abi.Select) // those are seldom used, and as large as the others
	case abi.OpReweigh:
		pays = !v.Has(abi.Indexed) // whose width is the heads
	case abi.OpScatter:
		pays = false
	case abi.OpConvert:
		pays = narrow || v.Has(abi.Transposed)
	case abi.OpOnline:
		g.Lanes = 48
	}
	return g, pays && v.suits(32) && v.suits(64)
}

// onNEON gives a dense product tiles of 8 rows by 3 vectors, whose 24 sums hide the latency of four FMA units.
// The other tiles keep 4 rows, by 4 vectors, since a pattern has fewer columns that 8 rows share.
func onNEON(v *Variant) (abi.Geometry, bool) {
	g := abi.Geometry{VectorBytes: 16}
	if v.Op == abi.OpTile && v.Form == 0 {
		g.TileRows = 8
	}
	return g, v.suits(16)
}

// tuneNEON keeps more vectors of a row in registers, since they are half as long. Each strip walks a row's edges again.
func tuneNEON(v *Variant) {
	switch {
	case v.Op == abi.OpSpMM && (v.Dim != 0 || v.Reduce == abi.Sum && v.Form == 0):
		v.Tile = min(2*v.Tile, 16)
	case v.Op == abi.OpSDDMM && v.Combine == abi.Dot:
		v.Unroll *= 2
	}
}

// suits reports whether v's form is of use with vectors of so many bytes.
func (v *Variant) suits(vectorBytes int) bool {
	size := v.Dim * Compute(v.In).Bits() / 8
	switch {
	case !wholeVectors(v.In, vectorBytes) || !wholeVectors(v.Out, vectorBytes):
		return false
	case v.Has(abi.Braided):
		// Whole edges must fill a vector. With many heads few lanes idle in the plain kernel, and exp hides its branches.
		return vectorBytes%size == 0 && (4*size <= vectorBytes || v.Op == abi.OpSoftmaxGrad)
	case v.Has(abi.Heads):
		return size == vectorBytes || size == 2*vectorBytes || size == 4*vectorBytes
	}
	return true
}
