package plan

import (
	"fmt"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

// A kind is all that the plan knows of one abi.Op, on every target.
type kind struct {
	// formula says what a CPU kernel computes. A kind that exists only on a GPU has none.
	formula func(v *Variant) string
	// stepOf lists the ops whose every entry brings the plain form along, in the compute types.
	// Kernels that depend on what an entry says come from its function in [expanders].
	stepOf []spec.Op
	// by names the field of the key that tells its operations apart, if any.
	by string
	// score is compiled into a variant that names none.
	score *spec.Formula
	// optional is the forms of its general kernel, and common those that still get a kernel of their own: see [Variant.rare].
	optional abi.Form
	common   []abi.Form
	cuda     cudaFile
}

// A cudaFile is a template, and the size of the struct that its kernels take. Their source asserts that.
type cudaFile struct {
	name          string
	argumentBytes int
}

var (
	softmaxFile       = cudaFile{"softmax", 808}
	sparseSoftmaxFile = cudaFile{"sparse_softmax", 544}
	messageFile       = cudaFile{"message", 3584}
	attentionFile     = cudaFile{"attention", 2888}
	tiledFile         = cudaFile{"tiled_attention", 2464}
	mmaFile           = cudaFile{"mma_attention", 2848}
)

var kinds = map[abi.Op]kind{
	abi.OpSoftmax: {
		stepOf: attentionOps, cuda: softmaxFile,
		optional: abi.Keep | abi.Bias | abi.Stats, common: []abi.Form{abi.Keep, abi.Bias, abi.Keep | abi.Bias, abi.Inner | abi.Stats},
		formula: func(v *Variant) string {
			return "Dst = " + v.pick(abi.Log, "log ", "") + "softmax(Scale·X" + v.pick(abi.Bias, " + Bias", "") + ")" + v.rows()
		},
	},
	abi.OpSoftmaxGrad: {
		cuda: softmaxFile, optional: abi.Keep | abi.Stats, common: []abi.Form{abi.Keep, abi.Inner | abi.Keep, abi.Inner | abi.Stats},
		formula: func(v *Variant) string {
			return "Dst = Scale·" + v.pick(abi.Log, "(G - exp(X)·Σ G)", "X·(G - Σ X·G)") + v.rows()
		},
	},
	abi.OpSpMM: {by: "Reduce", cuda: cudaFile{"spmm", 952}, formula: func(v *Variant) string {
		return fmt.Sprintf("Dst[r] = Alpha·%v(%s·X[Col[e]]) + Beta·Dst[r]", v.Reduce, v.pick(abi.Heads, "W[e, head]", "W[e]")) + v.winners()
	}},
	abi.OpSDDMM: {by: "Combine", cuda: cudaFile{"sddmm", 592}, formula: func(v *Variant) string {
		return fmt.Sprintf("Dst[e] = Alpha·%v(X[Row[e]], Y[Col[e]]) + Beta·Dst[e]", v.Combine) + v.pick(abi.Heads, ", for each head", v.pick(abi.Mixed, ", for an X in f32", "")) + v.winners()
	}},
	abi.OpConvert: {cuda: cudaFile{"convert", 288}, formula: func(v *Variant) string {
		return "Dst " + v.pick(abi.Accumulate, "+=", "=") + " Src" + v.pick(abi.Transposed, ", transposed", "")
	}},
	abi.OpPropagate:      {by: "Reduce", cuda: messageFile, formula: messageFormula},
	abi.OpPropagateGrad:  {cuda: messageFile, formula: messageFormula},
	abi.OpApplyEdges:     {by: "Combine", cuda: messageFile, formula: messageFormula},
	abi.OpApplyEdgesGrad: {cuda: messageFile, formula: messageFormula},

	abi.OpTile: {stepOf: []spec.Op{spec.Attention}, formula: func(v *Variant) string {
		return "Dst = Alpha·A" + v.pick(abi.Picked, "[:, Pick]", "") + "·B" + v.pick(abi.Indexed, "[Col]", "") + " + Beta·Dst"
	}},
	abi.OpReweigh: {stepOf: attentionOps, formula: func(v *Variant) string {
		return "Scores = exp(Scores - Top)·Inverse and Grads = Scores·(Grads - Delta)" + v.pick(abi.Indexed, ", for the queries that Col names", "")
	}},
	abi.OpScatter:   {formula: always("Dst[Row[e]] += Alpha·W[e]·X[Col[e]]")},
	abi.OpTileDot:   {formula: always("Dst[k, i] = X[i]·Y[Col[k]]")},
	abi.OpOnline:    {stepOf: []spec.Op{spec.Attention}, formula: always("one step of a running softmax")},
	abi.OpAdjust:    {stepOf: attentionOps, formula: always("Values = Values·Factor + Bias where Keep has a bit, and Hole elsewhere")},
	abi.OpDrop:      {stepOf: attentionOps, formula: always("Dst[i, j] = 0 where the hash of RowKey[i] + ColKey[j] is under Below, and Boost elsewhere")},
	abi.OpScore:     {score: spec.Unchanged, formula: (*Variant).scoreFormula},
	abi.OpScoreGrad: {score: spec.Unchanged, formula: (*Variant).scoreFormula},

	abi.OpSparseSoftmax:      {cuda: sparseSoftmaxFile},
	abi.OpSparseSoftmaxGrad:  {cuda: sparseSoftmaxFile},
	abi.OpAttention:          {cuda: attentionFile, score: spec.Unchanged},
	abi.OpAttentionGrad:      {cuda: attentionFile, score: spec.Unchanged},
	abi.OpGAT:                {cuda: attentionFile, score: spec.LeakyReLU},
	abi.OpGATGrad:            {cuda: attentionFile, score: spec.LeakyReLU},
	abi.OpTiledAttention:     {cuda: tiledFile, score: spec.Unchanged},
	abi.OpTiledAttentionGrad: {cuda: tiledFile, score: spec.Unchanged},
	abi.OpMMAAttention:       {cuda: mmaFile, score: spec.Unchanged},
	abi.OpMMAAttentionGrad:   {cuda: mmaFile, score: spec.Unchanged},
}

var attentionOps = []spec.Op{spec.Attention, spec.GAT}

func always(formula string) func(*Variant) string { return func(*Variant) string { return formula } }

func (v *Variant) pick(form abi.Form, with, without string) string {
	if v.Has(form) {
		return with
	}
	return without
}

func (v *Variant) rows() string {
	return v.pick(abi.Keep, " over the kept entries", v.pick(abi.Spanned, " over the Spans", "")) +
		v.pick(abi.Inner, " of rows that lie side by side", v.pick(abi.Braided, " of short rows, in strands side by side", " of each row"))
}

func (v *Variant) winners() string {
	return v.pick(abi.Arg, ", and the edges that won", v.pick(abi.Select, ", where Arg names the edge", ""))
}
