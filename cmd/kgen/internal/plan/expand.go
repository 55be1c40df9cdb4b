package plan

import (
	"maps"
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

// A request is one CPU target, dtype, result type and width of an entry.
//
// A narrow dtype gets kernels of its own where its bytes are the traffic. For the
// rarer steps the runtime converts, and runs the built-in f32 kernel.
type request struct {
	*planner
	entry            *spec.Entry
	target           abi.Target
	in, out, compute *spec.Dtype
	dim              int
}

// expanders add the kernels that one request runs, forward and backward.
var expanders = map[spec.Op]func(request){
	spec.Softmax: request.softmax, spec.SparseSoftmax: request.sparseSoftmax,
	spec.SpMM: request.spmm, spec.SDDMM: request.sddmm,
	spec.Attention: request.attention, spec.GAT: request.gat,
}

func (p *planner) expand(entry *spec.Entry, target abi.Target) {
	for _, in := range entry.Dtypes {
		for _, out := range entry.Outs {
			r := request{planner: p, entry: entry, target: target, in: in, out: in, compute: Compute(in)}
			if in.Quantized != nil {
				r.quantized()
				continue
			}
			if out == spec.F32Out {
				r.out = r.compute
			}
			r.conversions()
			r.steps()
			for _, r.dim = range entry.Dims {
				if hasMessages(entry) {
					r.messages()
				} else {
					expanders[entry.Op](r)
				}
			}
		}
	}
}

// place adds v for the request's target if it pays there. If not, it comes along for a narrower
// one, without the tuning that was meant for another machine.
func (r request) place(v Variant) {
	v.Key.In, v.Key.Out, v.Pos, v.asked.Block = v.In.ABI(), v.Out.ABI(), r.entry.Pos, nil
	v.Incidental = v.Incidental || v.Source == nil && !v.Has(abi.Spanned) && isIncidental(r.entry, v.Dim, v.asked)
	for v.Target = r.target; v.Target != abi.Go; v.Target = cpuTargets[v.Target].narrower {
		var pays bool
		if v.Geometry, pays = cpuTargets[v.Target].geometry(&v); pays {
			if v.HasMessage() {
				v.Geometry.Hoisted = len(v.Hoisted())
			}
			r.add(v)
			return
		}
		v.Incidental, v.asked = true, spec.Tune{}
	}
}

// isIncidental reports whether a kernel that other calls run too must not outrank the built-in one, since its entry is about
// masks or scores alone. One of any width that the entry tunes may: it leaves the special cases to their own kernels.
func isIncidental(entry *spec.Entry, dim int, asked spec.Tune) bool {
	masked := !slices.ContainsFunc(entry.Patterns, func(p spec.Pattern) bool { return p.Mask == nil })
	return (masked || entry.Op == spec.Attention && entry.Formulas != nil) && (dim != 0 || asked == spec.Tune{})
}

// want adds a kernel that the entry names. It takes the entry's tuning, and a
// fixed width brings the any-width kernel with it.
func (r request) want(key abi.Key, in, out *spec.Dtype) {
	r.place(Variant{Key: key, In: in, Out: out, Dim: r.dim, asked: r.entry.Tune})
	r.need(key, in, out, 0)
}

// need adds a kernel that the entry's special cases or its backward pass run.
func (r request) need(key abi.Key, in, out *spec.Dtype, dim int) {
	r.place(Variant{Key: key, In: in, Out: out, Dim: dim, Incidental: true})
	if dim != 0 {
		r.need(key, in, out, 0)
	}
}

// step adds kernels that exist in the compute types alone.
func (r request) step(keys ...abi.Key) {
	for _, key := range keys {
		if r.in == r.compute {
			r.need(key, r.in, r.in, 0)
		}
	}
}

func (r request) steps() {
	for _, op := range slices.Sorted(maps.Keys(kinds)) {
		if slices.Contains(kinds[op].stepOf, r.entry.Op) {
			r.step(abi.Key{Op: op})
		}
	}
}

func (r request) lists(pattern string) bool {
	return slices.ContainsFunc(r.entry.Patterns, func(p spec.Pattern) bool { return p.Name == pattern })
}

func (r request) conversions() {
	r.need(abi.Key{Op: abi.OpConvert, Form: abi.Accumulate}, r.compute, r.in, 0)
	r.step(abi.Key{Op: abi.OpConvert}, abi.Key{Op: abi.OpConvert, Form: abi.Transposed})
	if r.in != r.compute {
		r.need(abi.Key{Op: abi.OpConvert}, r.in, r.compute, 0)
		r.need(abi.Key{Op: abi.OpConvert}, r.compute, r.in, 0)
	}
}

func (r request) softmax() {
	for _, pattern := range r.entry.Patterns {
		var keep abi.Form
		if pattern.Name == spec.Keep {
			keep = abi.Keep
		}
		for _, axis := range r.entry.Axes {
			along, form := r, keep
			if axis == spec.InnerAxis {
				along.dim, form = 0, keep|abi.Inner
			} else if pattern.Mask != nil {
				r.spannedSoftmax(pattern.Mask)
			}
			along.softmaxForms(form)
			for _, log := range []abi.Form{0, abi.Log} {
				r.step(abi.Key{Op: abi.OpSoftmax, Form: form | log | abi.Bias}, abi.Key{Op: abi.OpSoftmax, Form: form | log | abi.Bias | abi.Stats})
			}
		}
	}
}

// sparseSoftmax shares the dense kernels: one head is a row, and several lie side by side.
func (r request) sparseSoftmax() {
	r.place(Variant{Key: abi.Key{Op: abi.OpSoftmax, Form: abi.Braided}, In: r.in, Out: r.out, Dim: max(r.dim, 1)})
	r.place(Variant{Key: abi.Key{Op: abi.OpSoftmaxGrad, Form: abi.Braided}, In: r.out, Out: r.in, Dim: max(r.dim, 1)})
	if r.dim != 1 {
		r.softmaxForms(abi.Inner)
	}
	if r.dim <= 1 {
		r.dim = 0
		r.softmaxForms(0)
	}
}

func (r request) softmaxForms(form abi.Form) {
	for _, form := range []abi.Form{form, form | abi.Log} {
		r.want(abi.Key{Op: abi.OpSoftmax, Form: form}, r.in, r.out)
		r.want(abi.Key{Op: abi.OpSoftmaxGrad, Form: form}, r.out, r.in)
		r.step(abi.Key{Op: abi.OpSoftmax, Form: form | abi.Stats}, abi.Key{Op: abi.OpSoftmaxGrad, Form: form | abi.Stats})
	}
}

var (
	sum   = abi.Key{Op: abi.OpSpMM}
	dot   = abi.Key{Op: abi.OpSDDMM}
	times = abi.Key{Op: abi.OpSDDMM, Combine: abi.Mul}
)

func (r request) spmm() {
	for _, reduce := range r.entry.Reduces {
		key := abi.Key{Op: abi.OpSpMM, Reduce: reduce}
		r.want(key, r.in, r.out)
		if reduce == abi.Mean {
			key.Reduce = abi.Sum
		}
		r.need(key, r.in, r.compute, 0) // the pieces of a hub row stay unrounded
		if reduce >= abi.Max {
			key.Form = abi.Arg
			r.step(key, selecting(sum), selecting(dot), selecting(times))
		} else {
			r.products()
		}
	}
}

func (r request) sddmm() {
	for _, combine := range r.entry.Combines {
		r.want(abi.Key{Op: abi.OpSDDMM, Combine: combine}, r.in, r.compute)
		if combine == abi.Dot {
			r.products()
		} else {
			r.step(sum, times, abi.Key{Op: abi.OpSDDMM, Combine: abi.Div})
		}
	}
}

// products adds SpMM by sum and SDDMM by dot, each of which is the other's gradient.
func (r request) products() {
	r.need(sum, r.out, r.out, r.dim)
	r.need(sum, r.in, r.compute, 0)
	r.narrowHeads()
	r.need(dot, r.in, r.compute, r.dim)
	r.step(times, abi.Key{Op: abi.OpTile}, abi.Key{Op: abi.OpTile, Form: abi.Indexed}, abi.Key{Op: abi.OpTileDot})
	r.step(abi.Key{Op: abi.OpTile, Form: abi.Indexed | abi.Picked})
	if r.lists(spec.COO) && r.in == r.compute {
		r.need(abi.Key{Op: abi.OpScatter}, r.in, r.in, r.dim)
	}
}

// narrowHeads adds an SpMM and an SDDMM that take all heads in one pass. It pays where a head is only a few vectors.
func (r request) narrowHeads() {
	r.place(Variant{Key: abi.Key{Op: abi.OpSpMM, Form: abi.Heads}, In: r.in, Out: r.compute, Dim: r.dim})
	r.place(Variant{Key: abi.Key{Op: abi.OpSDDMM, Form: abi.Heads}, In: r.in, Out: r.compute, Dim: r.dim})
}

func selecting(key abi.Key) abi.Key {
	key.Form = abi.Select
	return key
}

func (r request) attention() {
	r.want(dot, r.in, r.compute)
	r.weightedSum()
	// Decoding. Its softmax has a tile's rows side by side.
	if r.decoding(); r.in == r.compute {
		r.need(abi.Key{Op: abi.OpSoftmax, Form: abi.Stats | abi.Inner}, r.in, r.in, abi.TileRows)
	} else {
		r.need(mixedDot, r.in, r.compute, 0)
	}
}

// decoding adds the products of a few queries with a cache, which they read in place.
func (r request) decoding() {
	r.need(abi.Key{Op: abi.OpTileDot}, r.in, r.compute, 0)
	r.need(abi.Key{Op: abi.OpTile, Form: abi.Indexed}, r.in, r.compute, 0)
}

func (r request) gat() {
	r.step(abi.Key{Op: abi.OpSDDMM, Combine: abi.Rectify})
	r.weightedSum()
}

// weightedSum adds what follows the products of q and k, in attention and in GAT.
func (r request) weightedSum() {
	r.scores()
	r.want(sum, r.in, r.compute)
	r.narrowHeads()
	r.need(dot, r.in, r.compute, r.dim)
	r.step(abi.Key{Op: abi.OpReweigh, Form: abi.Indexed})
	for _, form := range []abi.Form{abi.Inner, abi.Stats, abi.Stats | abi.Inner} {
		r.step(abi.Key{Op: abi.OpSoftmax, Form: form})
	}
}
